"""Runs of `tolka distill`."""

import json
import re
import shutil
import time

from support.program import PATIENCE


def command(config, folder, *more):
    return ["distill", "--config", config, "-o", folder, "--device", "cpu", "--threads", 1, *more]


def distill(tolka, config, folder):
    """Returns the names of the stages that ran."""
    done = tolka.run(*command(config, folder))
    assert done.status == 0, done.error
    headings = re.findall(r"^tolka: stage \d+/\d+, ([\w-]+)(.*)", done.error, re.MULTILINE)
    return [name for name, remark in headings if remark != ": finished already"]


def figures(folder, stage, name="summary.json"):
    return json.loads((folder / "stages" / stage / name).read_text())


def student_of(folder):
    files = [*folder.glob("*.*"), *folder.glob("firefox/*")]
    return {file.name: file.read_bytes() for file in files if file.name != "report.html"}


def _interrupt(tolka, config, folder, stage, delay, number):
    """Whether the stage was under way."""
    stamp = folder / "stages" / stage / "stage.json"
    with tolka.start(*command(config, folder)) as process:
        assert any(
            re.search(rf"^tolka: stage \d+/\d+, {stage}(:|$)", line.decode()) for line in process.stderr
        )
        while not stamp.exists():
            time.sleep(0.0002)
        time.sleep(delay)
        process.send_signal(number)
        # The pipe ends only when the stage's own process has gone too.
        process.communicate(timeout=PATIENCE)
    return process.returncode == -number and "seconds" not in json.loads(stamp.read_text())


def kill_in(tolka, config, folder, finished, stages, number):
    """Sends the signal during the first of `stages`, by its time in a finished run. The others follow it."""
    delay = 0.6 * figures(finished, stages[0], "stage.json")["seconds"]
    while not _interrupt(tolka, config, folder, stages[0], delay, number):
        for later in stages:
            shutil.rmtree(folder / "stages" / later, ignore_errors=True)
        delay /= 2
