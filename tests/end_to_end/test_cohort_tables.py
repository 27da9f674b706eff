"""A cohort table's headings, paths and carried columns."""

import json

from harness import (
    chasm,
    results,
)


def test_masks_under_another_heading_are_not_passed_over(config, tmp_path):
    (tmp_path / "cohort.csv").write_text("id,image,roi\na,a.nii.gz,a_mask.nii.gz\n")
    assert (
        '"roi" names an image file'
        in chasm("run", config, settings={"cases": str(tmp_path / "cohort.csv")}, status=2).stderr
    )


def test_paths_may_start_at_home(config, tmp_path):
    (tmp_path / "cohort.csv").write_text("id,image,mask\na,~/a.nii.gz,~/a_mask.nii.gz\n")
    (tmp_path / "sub").mkdir()
    moved = config.rename(tmp_path / "sub/config.json")
    moved.write_text(json.dumps({"cases": "~/cohort.csv", "output": "~/one"}))
    for more in ([], ["--set", "output=~/two"]):
        chasm("run", moved, "--until", "features", *more, env={"HOME": str(tmp_path)}, cwd=tmp_path)
    assert {path.parent.name for path in tmp_path.rglob("run.json")} == {"one", "two"}
    assert not list(tmp_path.rglob("~"))


def test_carried_columns_keep_their_text_and_get_names_of_their_own(config, tmp_path):
    (tmp_path / "cohort.tsv").write_text(
        "id\timage\tvoxels\tinput_voxels\timage_date\na\ta.nii.gz\t250,000\tx\t01/02/2020\n"
    )
    chasm("run", config, settings={"cases": str(tmp_path / "cohort.tsv")})
    lines = (results(config) / "habitats.csv").read_text().splitlines()
    assert lines[0].startswith("id,input_input_voxels,input_voxels,image_date,habitats,voxels,")
    assert lines[1].startswith('a,"250,000",x,01/02/2020,')
