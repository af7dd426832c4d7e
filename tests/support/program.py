import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SANITIZED = bool(os.environ.get("TOLKA_SANITIZED"))
PATIENCE = 300  # Seconds. It only keeps a hang from blocking the suite.


def lines_of(data):
    return data.decode().split("\n")[:-1]


def text_of(lines):
    return "".join(line + "\n" for line in lines).encode()


@dataclass
class Done:
    status: int
    output: bytes
    error: str

    @property
    def lines(self):
        assert self.status == 0, self.error
        return lines_of(self.output)

    def failed(self, *words, status=1):
        assert self.status == status, self.error
        assert "tolka: error: " in self.error
        for word in words:
            assert word in self.error
        return True


@dataclass
class Tolka:
    program: Path
    cache: Path

    def start(self, *arguments, env=None, launcher=(), **options):
        """On the CPU, unless the arguments name a device."""
        command = [str(part) for part in (*launcher, self.program, *arguments)]
        if arguments[0] in ("translate", "generate", "chat", "score") and "--device" not in command:
            command += ["--device", "cpu"]
        environment = os.environ | {"TOLKA_CACHE": str(self.cache)} | (env or {})
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, env=environment, **(pipes | options))

    def run(self, *arguments, text=None, patience=PATIENCE, **options):
        with self.start(*arguments, **options) as process:
            try:
                output, error = process.communicate(text, patience)
            finally:
                process.kill()
        return Done(process.returncode, output, error.decode(errors="replace"))

    def translate(self, model, lines, *flags):
        return self.run("translate", "-m", model, *flags, text=text_of(lines))

    def translate_raw(self, model, lines, *flags):
        """The model's own output, as its peers give it."""
        return self.translate(model, lines, "--raw", *flags)
