"""Files for the instructor to upload, in upload/."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

from treegrade.grading.course.assignment import ignored
from treegrade.grading.course.folder import Course
from treegrade.sandbox import folders


def upload_path(course: Course, filename: str) -> Path:
    (course.root / "upload").mkdir(exist_ok=True)
    return course.root / "upload" / filename


def write_zip(path: Path, files: Iterable[tuple[str, Path | bytes]]) -> Path:
    partial = path.with_name(f".{path.name}")
    with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for name, file in files:
            if isinstance(file, Path):
                archive.write(file, name)
            else:
                archive.writestr(name, file)
    return partial.replace(path)


def write_handout(course: Course, name: str) -> Path:
    """The released notebook itself or, if other files go with it, a zip."""
    folder = course.release(name)
    files = sorted(file for file, _ in folders.walk(folder, 10**6, lambda entry: ignored(course, entry)))
    alone, zipped = upload_path(course, f"{name}.ipynb"), upload_path(course, f"{name}.zip")
    if len(files) == 1:
        zipped.unlink(missing_ok=True)
        alone.write_bytes((folder / files[0]).read_bytes())
        return alone
    alone.unlink(missing_ok=True)
    return write_zip(zipped, ((f"{name}/{file}", folder / file) for file in files))
