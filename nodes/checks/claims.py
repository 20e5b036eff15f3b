"""Which files an answer says that the task made. It reads English and Chinese, and no disk.

A false alarm costs a request and the person's trust, so whatever is unclear is only a mention.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from .names import names_in, plain
from .prose import Sentence, sentences

# `made` and `changed` say that this task wrote the file. `there` says only that it exists.
# A name is `supposed` where it is denied, proposed or asked about, and otherwise just `mentioned`.
Kind = Literal["made", "changed", "there", "mentioned", "supposed"]

MAX_NAMES = 500
MAX_REQUEST_CHARS = 5000  # how much of a task the checks read
_FILE = "\ue000"  # stands for an earlier name in the same sentence
_QUOTES = r"[`\"“”「」《》*]|(?<!\w)'|'(?!\w)"
_REST_OF_A_LIST = (
    r"^(?:(?:,? and |, |\s*[、和及与]\s*)[\w./-]+\.[a-zA-Z]\w*+(?! (?:\w*s|needed)\b))*"
)

_STORING = "saved|stored|put|placed|exported|downloaded|recorded|dumped"
# The object of these is what they start from: "I converted A to B".
_TURNING = (
    "copied|moved|renamed|converted|turned|merged|combined|plotted|zipped|compiled|rendered"
    "|extracted|split"
)
_MAKING = (
    "created|made|wrote|written|generated|produced|built|drafted|prepared|drew|drawn"
    "|finished writing|finished creating"
)
_CHANGING = (
    "updated|edited|modified|changed|fixed|corrected|patched|added|appended|inserted|replaced"
    "|rewrote|rewritten|overwrote|overwritten"
)
_VERBS = f"{_STORING}|{_TURNING}|{_MAKING}|{_CHANGING}"
_CHINESE_CHANGING = "更新|修改|添加|追加|修复|替换|覆盖|改好"
_CHINESE_VERBS = (
    f"{_CHINESE_CHANGING}|保存|生成|创建|新建|写入|写到|写进|写好|导出|输出|制作|做好|下载|存入"
    "|存到|存为|存成|存放|放在|记到|记录到|转换|转成|合并|绘制|编写|命名|名为|复制|整理"
)
_ADVERBS = r"(?:(?:\w+ly|also|just|now|then|first|all|both|already|since|again)\s+){0,3}"
_THINGS = (
    r"(?:report|results?|output|chart|plot|graph|figure|summary|document|pdf|spreadsheet|workbook"
    r"|deck|slides|presentation|files?|image|archive|table|data|script|list|notes?|answer|it|them)"
)
# What stands before a verb that tells of the task's own work.
_OWN_WORK = rf"""(?ix)
    (?: ^\W* | [:,(—–]\s* | \s-\s | \b(?:and|then|so|but|done)\s+ | \b(?:I|we)(?:[’']ve)?\s+
      | \b(?:was|were|been)\s+ | ^\W*(?:\w+\s)?{_THINGS}\s
    ) {_ADVERBS} (?:have\s+)? {_ADVERBS} $
"""
# What may stand between a verb or a preposition and the name that it governs.
_FILLER = rf"""(?ix) (?:[\s:,(\[{_FILE}&—–-] | \b(?:the|an?|your|new|and|both|two|three|following
    |these|named|called|empty|requested|final|text|python|word|excel|csv|json|markdown
    |{_THINGS})\b )*+
"""
_DESCRIBED = (
    rf"(?i)(?: (?!(?:of|for|from|with|about|on|and|by|in|to|no)\b)\w+){{1,4}} {_THINGS},? \(?"
)
_LEADS_TO_IT = r"(?i)\b(?:(to|into|as|called|named|titled)|in|at|under)\b|[:(—–]|\s-\s"
_ANOTHER_CLAUSE = r"""(?ix)
    \b(?:that|which|who|where|so|because|since|when|while|after|before|but|how|what|why|is|are|was
        |were|no|nothing|none|sure|using|uses?|based|by|against|like|such|same|read|ran|run|see
        |checked|tested|verified|deleted|removed|found|left|kept|opened|looked|sent|uploaded
        |similar|according|compared|equivalent|identical|links?|references?|paths?|calls?|next)\b
  | \bto\s+(?!the\b|an?\b|your\b)[a-z]+\s | \b(?:and|then)\s\w+ed\b | ^\san?\s(?:error|mistake)
  | \bfollowing\sthe\b | \bdefault\s?$
"""
# These say which things were saved, as in "I saved the rows that match to NAME".
_NARROWING = rf"""(?ix)
    \b(?:saved|stored|exported|dumped|wrote|written)\s (?:[\w-]+\s){{1,6}}?
    (?P<words> (?:that|which|who|whose|where|with\sno|I|you)\s [^,;:{_FILE}]{{1,120}}? )
    (?<!\band) \s(?:to|into|as)\s (?:(?:the|a|new|file|called|named)\s)* $
"""
# With one of these, what follows "that" is what the thing does, or where it comes from.
_HAS_ITS_OWN_OBJECT = r"""(?ix)
    \b(?:script|function|program|code|class|method|tool|command|test|query|module|helper|job)s?\b
  | \b(?:save|write|export|log|output|convert|send|print|append)s\b
  | \b(?:belong|refer|point|link|relate|correspond|similar|compar|accord|same|added|such)
"""
_CHINESE_NARROWING = rf"""(?x)
    (?: (?<=已[将把]) | (?<=[将把])(?=[^，,]*的) ) [^，,]+
    (?= (?:{_CHINESE_VERBS}) [到至为成在]? 了? \s*$ )
"""
# It tells of another's work, of history, or of what a program does whenever it runs.
_NOT_THIS_TASK = r"""(?ix)
    ^\W*(?:(?:the|this|that)\s(?:\w+\s)?(?:commit|PR|pull\srequest|author|release)|s?he|they)
        \s(?!is\b|are\b|was\b|were\b|ha\w+\sbeen\b)
  | ^\W*(?:the|this|it)\s(?:\w+\s)?(?:reads|loads|takes|runs|parses|fetches)\b
  | \b(?:in\s(?:version\s|v)\d|last\s(?:year|month|week)|(?:years?|months?|weeks?)\sago)
  | \b(?:when(?:ever)?|each\stime|every\stime)\s(?:you\srun|(?:\w+\s){1,2}(?:runs|is\srun))\b
  | (?:提交|作者)(?:中|里)?(?:修改|更新|添加|创建)
  | (?:运行|执行)[^，,]{0,12}[后时][，,](?!.*[已了])
"""
_IS_A_SUBJECT = r"""(?ix)
    \s(?:has|have|is|are|was|were|contains|shows|lists|needs|needed|stays|remains|pass|passes)\b
"""
_NEW_CLAUSE = r"(?i)(?:,|\b(?:and|but|however|so|instead)) +(?=(?:I|we)\b)|但是?|所以|因此"
# Denied, proposed, or put in another's mouth.
_UNREAL = r"""(?ix)
    n[’']t\b | [’'](?:ll|d)\b | \be\.g\. | ^\W*(?:no|nothing|none)\b | \bno\s\w+\s(?:was|were|ha)
  | \b(?:not|never|cannot|unable|failed|will|would|could|should|shall|can|(?-i:may)|might|must|if
        |once|usually|typically|normally|by\sdefault
        |unless|whether|until|tried|suppose|example|claimed|said|says|mistakenly|wrongly|neither)\b
  | 没 | 未 | 无法 | 不[能会要存了] | 失败 | 可以 | 建议 | 如果 | (?<!的)需要 | 是否 | 例如
  | 比如 | 通常 | 一般 | 默认 | 用[于来] | [使让][它其] | 以便
  | (?<![开机社年晚])会(?![议计员]) | 请(?![查求假])
"""
_RETRACTED = r"""(?ix)
    \b(?:does\s?n[o’']t\sexist|is\smissing|(?:was|is)\s?n[o’']t\s(?:created|saved|written|there))
  | \bbut\s(?:it|that|the\s(?:call|write|save|export))\b.{0,40}\b(?:failed|refused|denied)
  | 不存在 | (?:生成|保存|创建|写入)失败
"""
_EARLIER = r"""(?ix)
    \b(?:earlier|previous(?:ly)?|already|last\s(?:time|task|turn)|ago|before\W*$)\b
  | 之前 | 此前 | 先前 | 上次 | 刚才
"""
_POINTS_AT_IT = rf"""(?ix)
    (?: \b{_THINGS}\s(?:is|are)\s(?:now\s)?(?:ready\s|available\s|located\s)?(?:in|at|here|ready)
      | \bhere(?:\sis|\sare|[’']s)\s(?:the|your)(?:\s\w+)?\s{_THINGS}
      | \b(?:generated|created|saved)\b[^.]{{0,40}}\b(?:available|find(?:\sit)?)\s(?:in|at)
      | \bfind\s+(?:the\s|your\s)?(?:\w+\s)?{_THINGS}\s+(?:in|at)
      | ^\W*(?:done\W+)?(?:download|output(?:\sfile)?|report|results?)
      | (?:报告|结果|图表|文档)(?:文件)?(?:就?在|位于|见|路径|位置)?
    ) [\s:：,(\[]* $
"""
_OFFERS_IT = rf"""(?ix)
    (?: ^\W*(?:(?:please\s)?see|here(?:\sis|\sare|[’']s)) | 详见 | 请查看 )
    (?:\W*{_FILE}(?:,?\sand\b|\s?[和及与])?)*+ \W*$
"""
_ORDER = r"""(?ix)
    (?:^\W*|,\s|\b(?:and|then|please|you)\s) (?:save|write|create|make|export|generate|store|put)\b
"""


@dataclass(frozen=True)
class Claim:
    name: str
    kind: Kind
    sentence: Sentence
    is_offered: bool = False  # as in "See NAME", which claims it only if the task was to make it


def claims_in(answer: str, known: Iterable[str] = ()) -> list[Claim]:
    """Each naming of a file. `known` are the names of those that the task wrote."""
    whole = sorted({name for name in known if name in answer}, key=len, reverse=True)
    dotted = (each for each in sentences(answer) if re.search(r"\.\w", each.text))
    return list(islice((claim for each in dotted for claim in _claims(each, whole)), MAX_NAMES))


def files_asked_for(request: str) -> set[str]:
    """The files that a request says to make. Its orders are read as if they had been obeyed."""
    if re.search(r"(?i)\b(?:script|function|program|code)\b|脚本|函数|程序|代码", request):
        return set()  # the files may be what that is to make, once somebody runs it
    obeyed = re.sub(_ORDER, ", I saved", request[:MAX_REQUEST_CHARS].replace("?", "."))
    obeyed = re.sub("请|(?=保存|写入|写到|导出|生成|创建|存为|存到)", "已", obeyed)
    return {each.name for each in claims_in(obeyed) if each.kind == "made"}


def _claims(sentence: Sentence, known: list[str]) -> Iterator[Claim]:
    text, before, at = plain(sentence.text), "", 0
    for start, end in names_in(text, known):
        before = (before + re.sub(_QUOTES, "", text[at:start]))[-300:]
        after = re.sub(_REST_OF_A_LIST, "", re.sub(_QUOTES, "", text[end : end + 300]))
        kind = _kind(before, after, sentence)
        yield Claim(text[start:end], kind, sentence, bool(re.search(_OFFERS_IT, before)))
        before, at = before + _FILE, end


def _kind(before: str, after: str, sentence: Sentence) -> Kind:
    if re.match("[^,，]*[?？]", after) or re.search(_RETRACTED, after):
        return "supposed"
    if re.search(_NOT_THIS_TASK, sentence.text) and not is_first_person(sentence):
        return "supposed"
    # What is denied or proposed in one clause does not reach into the next.
    clause = re.split(_NEW_CLAUSE, _without_narrowing(before))[-1]
    if re.search(_UNREAL, re.sub(r"(?i)\byou(?: can|[’']ll| will) (?=find|download)", "", clause)):
        return "supposed"
    kind = _said_before(clause, after) or _said_after(clause, after) or _in_chinese(clause, after)
    if not kind and sentence.heading and re.fullmatch(r"\W*", clause):
        kind = _said_in_heading(sentence.heading)
    if not kind:
        return "there" if re.search(_POINTS_AT_IT, clause) else "mentioned"
    return "there" if re.search(_EARLIER, f"{sentence.heading} {before} {after}") else kind


def is_first_person(sentence: Sentence) -> bool:
    return bool(re.search(r"\b(?:I|[Ww]e)\b|我", f"{sentence.heading} {sentence.text}"))


def _without_narrowing(before: str) -> str:
    """A "not" or a "was" among the words that describe the data says nothing about the saving."""
    found = re.search(_NARROWING, before)
    if found and not re.search(_HAS_ITS_OWN_OBJECT, found[0]):
        return before[: found.start("words")] + before[found.end("words") + 1 :]
    return re.sub(_CHINESE_NARROWING, "它", before)


def _of_verb(verb: str) -> Kind:
    return "changed" if re.search(f"(?i){_CHANGING}|{_CHINESE_CHANGING}", verb) else "made"


def _said_before(before: str, after: str) -> Kind | None:
    """As in "I saved the chart as NAME"."""
    if not (verbs := list(re.finditer(rf"(?i)\b(?:{_VERBS})\b", before))):
        return None
    verb, subject, gap = (
        verbs[-1][0].lower(),
        before[: verbs[-1].start()],
        before[verbs[-1].end() :],
    )
    is_own = re.search(_OWN_WORK, subject)
    if verb == "put" and not re.search(r"(?i)\b(?:I|we)\b", subject):  # it may be an instruction
        return None
    # "The results are saved to NAME" may only say what a program does when it is run.
    is_present = re.search(rf"(?i)(?:{_THINGS}|they)(?: is| are|[’']s) {_ADVERBS}$", subject)
    if not (is_own or is_present) or re.match(_IS_A_SUBJECT, after):
        return None
    if _is_the_target(verb, gap, after):
        return _of_verb(verb) if is_own else "there"
    return None


def _is_the_target(verb: str, gap: str, after: str) -> bool:
    """Whether the name is what the verb wrote to. `gap` holds the words between the two."""
    if re.fullmatch(_FILLER, gap):
        # In "I added NAME to the archive", it is not.
        is_moved = re.match(r" (?:to|into|as) [\w/-]+\.\w", after) or (
            verb in ("added", "put", "placed", "replaced") and re.match(" (?:to|in|with)", after)
        )
        return not (is_moved or re.fullmatch(_TURNING, verb))
    if re.fullmatch(_MAKING, verb) and re.fullmatch(_DESCRIBED, gap):
        return not re.search(_ANOTHER_CLAUSE, gap)
    leads = [m for m in re.finditer(_LEADS_TO_IT, gap) if re.fullmatch(_FILLER, gap[m.end() :])]
    if not leads or re.search(_ANOTHER_CLAUSE, gap[: leads[0].start()]):
        return False
    if leads[0][1] and verb in ("changed", "updated", "modified", "corrected"):
        return False  # "I changed the default to NAME"
    if leads[0][0] == "in" and re.search(r"(?:\w\wed|given|shown) $", gap[: leads[0].start()]):
        return False  # "I made the changes described in NAME"
    # "I made a chart of the data in NAME" says where it came from.
    names_a_source = re.search(r"(?i)\b(?:of|from|for|about|on|with(?=.* in ))\b", gap)
    is_sure = leads[0][1] or re.fullmatch(_STORING, verb)
    return bool(is_sure or not (names_a_source or re.fullmatch(_TURNING, verb)))


def _said_after(before: str, after: str) -> Kind | None:
    """As in "NAME has been created"."""
    if not re.fullmatch(_FILLER, re.split(r"[:,!—–]|\band\b", before)[-1]):
        return None
    after = after.removeprefix(",") if before.endswith("file, ") else after
    # What was done by somebody, on some day, or to another file is not this task's making.
    done = rf"""(?ix) (?:\sfile)? \s (?:(?:has|have)\s{_ADVERBS}been\s|was\s|were\s)? {_ADVERBS}
        ((?!{_TURNING})(?:{_VERBS}))\b (?!\s(?:by|on|in\s\d|at\s\d|to\s\S+\.\w|the|an?|\d+)\b)"""
    if found := re.match(done, after):
        return _of_verb(found[1])
    is_there = (
        r"(?i) (?:is (?:now )?(?:ready|saved|written|done|attached)|now (?:contains|holds))\b"
    )
    return "there" if re.match(is_there, after) else None


def _in_chinese(before: str, after: str) -> Kind | None:
    if found := re.match(rf"\s*(?:文件)?\s*已经?(?:成功)?({_CHINESE_VERBS})(?![为成到至])", after):
        return _of_verb(found[1])
    *earlier, clause = re.split("[，,]", before)
    if not (verbs := list(re.finditer(_CHINESE_VERBS, clause))):
        return None
    verb, subject, gap = verbs[-1][0], clause[: verbs[-1].start()], clause[verbs[-1].end() :]
    is_a_source = re.search("读取|根据|基于|参考|来自|从|使用|的.*的", gap)
    if is_a_source or re.match(r"\s*[中里]?的(?!文件)", after):
        return None
    others = rf"[\s和及与、{_FILE}]*$"
    is_target = re.search(f"(?:[到至为在成入：:（(]|文件){others}", verb[-1] + gap)
    is_object = re.match(rf"[了好\s]*(?:一[个份张])?(?:新的?)?\w{{0,4}}{others}", gap)
    if not (is_target or (is_object and not re.search("转|复制|命名|合并|整理", verb))):
        return None
    lead = "".join(earlier) + subject
    if (
        re.search("已|成功", lead)
        or re.search("^.{0,2}[了好]|^成功|^完[成毕]", gap)
        or "好" in verb
    ):
        return _of_verb(verb)
    # The verb has no tense, so it may as well give an instruction, or say what a program does.
    is_a_result = re.search("了|^(?:结果|报告|图表|文档|文件|总结)(?:文件)?$", lead)
    return "there" if is_a_result else "supposed"


def _said_in_heading(heading: str) -> Kind | None:
    """As in "I created these files:", above a list."""
    heading = re.sub(r"[#*`]", "", heading).strip(":： ")
    if re.search(_UNREAL, heading):
        return None
    title = rf"(?i)\W*(?:files? (?:I )?({_VERBS})\S*|({_CHINESE_VERBS})的文件(?:如下)?)"
    if found := re.fullmatch(title, heading):
        return _of_verb(found[0])
    # Under "I wrote a summary:", a name is more likely what the summary is about.
    if not re.search(rf"(?i)(?:files?|following|these|{_VERBS}|\bto|文件|如下|[到在])$", heading):
        return None
    return _said_before(f"{heading}: ", "") or _in_chinese(f"{heading}：", "")
