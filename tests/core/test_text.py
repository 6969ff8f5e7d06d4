import codecs
from random import Random

import pytest

from qarena.core.errors import InputError
from qarena.core.text import decode, read_text

TEXT = "Salle n° 1: café\nX..O.....\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "file").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert read_text(tmp_path / "file", 1000) == TEXT


def test_files_joined_together_lose_their_marks():
    assert decode((codecs.BOM_UTF8 + b"a\r\n") * 2 + b"\x1a") == "a\na\n"


@pytest.mark.parametrize(
    ("encoding", "titles"),
    [
        ("cp1251", "Первый склад/Длинный коридор/Последняя комната"),
        ("gbk", "第一个仓库/长长的走廊/最后的房间"),
        ("shift_jis", "最初の倉庫/長い廊下/最後の部屋"),
        ("cp1250", "Pierwszy skład/Długi korytarz/Ostatni pokój"),
        ("cp949", "첫 번째 창고/긴 복도/마지막 방"),
        ("cp1252", "Das große Lager/Für Anfänger/Zurück"),
        ("cp1252", "Entrepôt/Château/Le dernier défi"),
    ],
    ids=lambda text: text.encode("ascii", "ignore").decode(),
)
def test_a_few_titles_tell_the_encoding(encoding, titles):
    text = "".join(f"; {title}\n#####\n#@$.#\n#####\n\n" for title in titles.split("/"))
    assert decode(text.encode(encoding)) == text


def test_any_bytes_are_text_or_are_refused():
    random, refusals = Random(1), set()
    for _ in range(2000):
        mark = random.choice([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_LE])
        try:
            text = decode(mark + bytes(random.choices(b"\0\0a\r\n\xd8\xff\x81", k=random.randrange(12))), "it")
        except InputError as error:
            refusals.add(str(error))
        else:
            assert not {"\r", "\ufeff"} & set(text)
    assert refusals == {"it is not text: save it as plain text, or a spreadsheet as CSV"}


def test_the_limit_is_stated(tmp_path):
    (tmp_path / "file").write_bytes(b"a" * 2**20)
    assert len(read_text(tmp_path / "file", 2**20)) == 2**20
    with pytest.raises(InputError, match=r"limit of 0\.5 MB"):
        read_text(tmp_path / "file", 2**19)


@pytest.mark.parametrize("path", ["no such file", ".", "nul\0", "~no-such-user/file"])
def test_a_file_that_cannot_be_read_is_bad_input(path):
    with pytest.raises(InputError, match="cannot read"):
        read_text(path, 1000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    ["4", "é", "position\nX·O······\n·X·······\n", "€5 “q”", "a+AGE-b ~{ab~}", "x = 1\n" * 50_000 + "é\n"],
    ids=len,
)
def test_text_with_little_evidence_of_its_encoding_is_not_misread(text, encoding):
    assert decode(text.encode(encoding)) == text
