from shlex import quote

from tests.cli.shell import shell
from tests.conftest import EXAMPLES, need_program


def test_the_view_verifies_until_its_table_changes(postgres_url, tmp_path, monkeypatch):
    need_program("psql")
    monkeypatch.chdir(tmp_path)
    printed = shell(f"sh {quote(str(EXAMPLES / 'churn_to_postgres.sh'))} {postgres_url}").stdout
    before, after = printed.split("\nOK\n")
    assert "view treegen_example.churn_risk on table treegen_example.customers: same" in before
    assert "where the model knows" in after
    assert "\nFAILED\n" in after
    listing = shell(f"psql --command '\\dn' {postgres_url}").stdout
    assert "public" in listing
    assert "treegen_example" not in listing
