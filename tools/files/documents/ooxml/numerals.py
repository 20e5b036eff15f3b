"""A list item's number in each of Word's formats, under the names that Word gives them."""

from string import ascii_lowercase

_LARGEST = 32767  # Word counts no further
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
# After its last letter an alphabet starts again with each letter doubled: z, aa, bb.
_ALPHABETS = {
    "lowerLetter": ascii_lowercase,
    "upperLetter": ascii_lowercase.upper(),
    "russianLower": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "russianUpper": "АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ",
    "arabicAlpha": "أبتثجحخدذرزسشصضطظعغفقكلمنهوي",
    "arabicAbjad": "أبجدهوزحطيكلمنسعفصقرشتثخذضظغ",
    "hebrew2": "אבגדהוזחטיכלמנסעפצקרשת",
    "chicago": "*†‡§",
}
# After the last sign of a series, plain digits are used.
_SERIES = {
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "decimalEnclosedCircleChinese": "①②③④⑤⑥⑦⑧⑨⑩",
    "decimalEnclosedParen": "⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇",
    "decimalEnclosedFullstop": "⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛",
    "ideographEnclosedCircle": "㈠㈡㈢㈣㈤㈥㈦㈧㈨㈩",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "ideographZodiac": "子丑寅卯辰巳午未申酉戌亥",
    "aiueo": "ｱｲｳｴｵｶｷｸｹｺｻｼｽｾｿﾀﾁﾂﾃﾄﾅﾆﾇﾈﾉﾊﾋﾌﾍﾎﾏﾐﾑﾒﾓﾔﾕﾖﾗﾘﾙﾚﾛﾜｦﾝ",
    "aiueoFullWidth": "アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモ",
    "irohaFullWidth": "イロハニホヘトチリヌルヲワカヨタレソツネナラムウヰノオクヤマケフコエテ",
    "ganada": "가나다라마바사아자차카타파하",
    "chosung": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "hebrew1": "אבגדהוזחטי",
}
_DIGITS = {
    "decimalFullWidth": "０１２３４５６７８９",
    "decimalFullWidth2": "０１２３４５６７８９",
    "ideographDigital": "〇一二三四五六七八九",
    "taiwaneseDigital": "○一二三四五六七八九",
    "koreanDigital": "영일이삼사오육칠팔구",
    "thaiNumbers": "๐๑๒๓๔๕๖๗๘๙",
    "hindiNumbers": "०१२३४५६७८९",
}
# The ten digits, then the signs for ten, a hundred, a thousand and ten thousand.
_COUNTING = {
    "chineseCounting": "〇一二三四五六七八九十百千万",
    "chineseCountingThousand": "零一二三四五六七八九十百千万",
    "taiwaneseCounting": "〇一二三四五六七八九十百千萬",
    "taiwaneseCountingThousand": "零一二三四五六七八九十百千萬",
    "japaneseCounting": "〇一二三四五六七八九十百千万",
    "chineseLegalSimplified": "零壹贰叁肆伍陆柒捌玖拾佰仟萬",
    "ideographLegalTraditional": "零壹貳參肆伍陸柒捌玖拾佰仟萬",
}
_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_WORDS = f"{_ONES} fifteen sixteen seventeen eighteen nineteen".split()
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"}
_ORDINALS |= {"nine": "ninth", "twelve": "twelfth"}


def numeral(number: int, form: str) -> str:
    """A format that is not known here, or that cannot show this number, gives plain digits."""
    if form in ("none", "bullet"):
        return ""
    if form == "decimalZero":
        return f"{number:02}"
    if form.startswith("0"):  # a format of the author's own, which is named "001, 002, 003, ..."
        return str(number).zfill(min(form.find(","), 9))
    if not 0 < number <= _LARGEST:
        return str(number)
    if letters := _ALPHABETS.get(form):
        rounds, place = divmod(number - 1, len(letters))
        return letters[place] * (rounds % 30 + 1)  # Word starts again after thirty rounds
    if form in _SERIES:
        return _SERIES[form][number - 1 : number] or str(number)
    if form in _DIGITS:
        return "".join(_DIGITS[form][int(digit)] for digit in str(number))
    if form in _COUNTING:
        return _counted(number, form)
    if form in ("lowerRoman", "upperRoman"):
        return _roman(number) if form == "lowerRoman" else _roman(number).upper()
    if form in ("cardinalText", "ordinalText") and number < 100:
        return _in_words(number, form == "ordinalText").capitalize()
    if form in ("ordinal", "ordinalText"):
        ending = {1: "st", 2: "nd", 3: "rd"}.get(number % 10 * (number // 10 % 10 != 1), "th")
        return f"{number}{ending}"
    return str(number)


def _roman(number: int) -> str:
    text = ""
    for letters, worth in _ROMAN.items():
        times, number = divmod(number, worth)
        text += letters * times
    return text


def _counted(number: int, form: str) -> str:
    signs, is_japanese = _COUNTING[form], form.startswith("japanese")
    text, gap = "", False
    for power, digit in reversed(list(enumerate(map(int, str(number)[::-1])))):
        if digit:
            # Ten is 十 and not 一十, except in the forms for cheques. Japanese also has 百 and 千.
            is_bare = 0 < power < 4 if is_japanese else 10 <= number < 20 and power == 1
            text += signs[0] * (gap and not is_japanese)
            text += "" if digit == 1 and is_bare and "Legal" not in form else signs[digit]
            text += signs[9 + power] if power else ""
        gap = not digit
    return text


def _in_words(number: int, is_ordinal: bool) -> str:
    tens, ones = divmod(number, 10)
    words = [_WORDS[number]] if number < 20 else [_TENS[tens - 2], *[_WORDS[ones]] * (ones > 0)]
    if is_ordinal:
        words[-1] = _ORDINALS.get(words[-1]) or words[-1].replace("ty", "tie") + "th"
    return "-".join(words)
