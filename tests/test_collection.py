from tests.support.collected import uncollected


def test_a_file_that_pytest_passes_over_is_reported(tmp_path):
    for folder in ("build", "crew"):
        (tmp_path / "tests" / folder).mkdir(parents=True)
        (tmp_path / "tests" / folder / f"test_{folder}.py").write_text("def test_one():\n    assert True\n")
    assert uncollected(tmp_path) == ["tests/build/test_build.py"]
