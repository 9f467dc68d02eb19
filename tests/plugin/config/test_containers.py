import openpyxl
import pytest

from models.base.errors import GleasonError
from models.case.identity.labelling import OrderLine
from plugin.config.settings_file import load_settings

LINE = OrderLine(container="S26-1-A1", accession="S26-1", specimen="A", site="Left apex", cores=2)
PATTERN = r"""pattern = '(?P<accession>S\d+-\d+)-(?P<specimen>[A-Z])'"""


def lines_of(folder, table, name="lis.csv", pattern=""):
    if table:
        (folder / name).write_bytes(table.encode())
    (folder / "node.toml").write_text(f'[containers]\ntable = "{name}"\n{pattern}')
    return load_settings(folder / "node.toml").containers.labelling().lines


@pytest.mark.parametrize(
    "table",
    [
        "container,accession,specimen,site,cores\nS26-1-A1,S26-1,A,Left apex,2",
        "\ufeffExport of today\r\n\r\nSlide ID;Case No.;Part;Biopsy site;Cores submitted;Notes\r\n"
        " S26-1-A1.svs ;S26-1;A;Left apex;2.0;x\r\n;;;;;\r\n",
    ],
)
def test_a_table_as_an_lis_exports_it(tmp_path, table):
    assert lines_of(tmp_path, table) == (LINE,)


def test_a_spreadsheets_numbers_and_spaces_name_the_same_block_and_site(tmp_path):
    (line,) = lines_of(tmp_path, "container,block,site\nX,1.0,Left\u00a0 apex")
    assert (line.block, line.site) == ("1", "Left apex")


def test_a_workbook_whose_barcodes_give_the_rest(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (("Barcode", "Site", "Cores"), ("S26-1-A1", "Left apex", 2)):
        workbook.active.append(row)
    workbook.save(tmp_path / "lis.xlsx")
    assert lines_of(tmp_path, None, "lis.xlsx", PATTERN) == (LINE,)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("container,specimen\nX,A\nx,B", "row 3: it contradicts row 2"),
        ("accession,specimen,site\nS,A,Left\nS,A,Right", "row 3: it contradicts row 2"),
        ("container,cores\nX,two", "row 2: cores is 'two'"),
        ("accession,specimen\nS,", "row 2: it needs a container"),
        ("name,age\nX,1", "no header"),
    ],
)
def test_a_faulty_table_names_the_row(tmp_path, table, message):
    with pytest.raises(GleasonError, match=message):
        lines_of(tmp_path, table)


@pytest.mark.parametrize("pattern", ["(?<specimen>A)", "(?P<part>A)", "A-1", "(?P<specimen>A"])
def test_a_faulty_pattern_stops_the_start_with_an_example(tmp_path, pattern):
    with pytest.raises(GleasonError, match=r"containers.pattern: .*\(\?P<accession>"):
        lines_of(tmp_path, "", pattern=f"pattern = '{pattern}'")
