import pytest
from click.testing import CliRunner

from rankkern.cli import main


@pytest.mark.parametrize("command", ["consensus", "evaluate --label group"])
@pytest.mark.parametrize(
    "flags",
    [
        "--weights wt",
        "--kernel kendall --weights wt",
        "--kernel weighted-kendall --weights wt",
        "--kernel high-order --weights wt",
        "--kernel high-order --weights wt_2",
    ],
)
def test_a_column_given_as_weights_is_sent_to_survey_weights(command, flags, tmp_path):
    rows = ["a > b > c,x,1,1", "c > b > a,y,2,2", "b > a > c,x,1,2", "c > a > b,y,3,1"] * 5
    (data := tmp_path / "survey.csv").write_text("\n".join(["ranking,group,wt,wt_2", *rows]))
    result = CliRunner().invoke(main, [*command.split(), str(data), *flags.split()])
    assert result.exit_code
    assert "Survey weights are --weight-column" in " ".join(result.stderr.split())
