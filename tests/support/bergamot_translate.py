"""Usage: bergamot_translate.py CONFIG < LINES. It runs in the Python that has the package bergamot."""

import importlib.util
import sys

# Importing the package downloads lists of models, so only its compiled engine is loaded.
sys.path[:0] = importlib.util.find_spec("bergamot").submodule_search_locations
engine = importlib.import_module("_bergamot")

service = engine.Service(engine.ServiceConfig(numWorkers=1, logLevel="off"))
model = service.modelFromConfigPath(sys.argv[1])
lines = engine.VectorString(sys.stdin.read().splitlines())
for response in service.translate(model, lines, engine.ResponseOptions(qualityScores=False, HTML=True)):
    print(response.target.text)
