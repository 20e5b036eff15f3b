import struct

NONE, END, SECTOR = 0xFFFFFFFF, 0xFFFFFFFE, 4096


def compound_file(tree):
    """Office's old container. Each stream fills a sector, which spares the table of small ones."""
    entries, streams = [], []

    def add(name, value, has_sibling):
        entries.append(None)
        index, child, start = len(entries) - 1, NONE, END
        if isinstance(value, dict):
            child = index + 1
            for count, item in enumerate(value.items(), 1):
                add(*item, count < len(value))
        else:
            start = 2 + len(streams)
            streams.append(value.ljust(SECTOR, b"\0"))
        kind = 5 if not index else 1 if isinstance(value, dict) else 2
        links = (NONE, len(entries) if has_sibling else NONE, child)
        fields = (name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, *links)
        entries[index] = struct.pack("<64sHBB3I36xIQ", *fields, start, SECTOR * (kind == 2))

    add("Root Entry", tree, False)
    sizes = struct.pack("<16x5H6x9I", 62, 4, 0xFFFE, 12, 6, 1, 1, 1, 0, SECTOR, END, 0, END, 0)
    head = (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + sizes + bytes(4)).ljust(512, b"\xff")
    table = struct.pack("<I", 0xFFFFFFFD) + struct.pack("<I", END) * (1 + len(streams))
    sectors = [head, table.ljust(SECTOR, b"\xff"), b"".join(entries), *streams]
    return b"".join(each.ljust(SECTOR, b"\0") for each in sectors)


def folder(fixed=b"", **texts):
    streams = {
        f"__substg1.0_{key[1:]}001F": text.encode("utf-16-le") for key, text in texts.items()
    }
    return {"__properties_version1.0": bytes(32) + fixed, **streams}


def test_an_outlook_message_reads_like_any_email(make, read):
    sent = struct.pack("<HH4xQ", 0x40, 0x39, 134117424000000000)
    copied = struct.pack("<HH4xQ", 0x03, 0x0C15, 2)
    pdf = make.pdf(make.text(40, 700, "Total 99"))
    data = compound_file(
        folder(sent, x0037="第三季度", x0C1A="Ann", x5D01="ann@x.org", x1000="See the bill.")
        | {
            "__recip_version1.0_#00000000": folder(x3001="Bo", x39FE="bo@x.org"),
            "__recip_version1.0_#00000001": folder(copied, x3001="Cy"),
            "__attach_version1.0_#00000000": folder(x3707="发票.pdf")
            | {"__substg1.0_37010102": pdf},
            "__attach_version1.0_#00000001": folder(x3001="Old")
            | {"__substg1.0_3701000D": folder(x0037="Before", x1000="First word")},
        }
    )
    text = read(data)
    assert text.startswith(
        "From: Ann <ann@x.org>\nTo: Bo <bo@x.org>\nCc: Cy\nDate: Thu, 01 Jan 2026 12:00:00 +0000\n"
        "Subject: 第三季度\n\nSee the bill."
    )
    assert 'part="发票.pdf"' in text and "Subject: Before\n\nFirst word" in text
    assert "Total 99" in read(data, part="发票.pdf")
