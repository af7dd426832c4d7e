"""The OpenAPI description and the metrics, as their own tools read them."""

from openapi_schema_validator import validate as validate_value
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families

EXAMPLES = {
    "/translate": {
        "q": ["a", "b"],
        "source": "en",
        "target": "de",
        "alternatives": 1,
        "glossary": {"c": "d"},
    },
    "/alternatives": {"q": "abc", "model": "en-de", "prefix": "a"},
    "/languages": None,
    "/frontend/settings": None,
    "/health": None,
    "/v1/models": None,
    "/v1/completions": {"prompt": "a", "n": 2, "stop": "b", "seed": 1, "top_p": 0.5, "user": "c"},
    "/v1/embeddings": {"input": "a"},
    "/v1/rerank": {"query": "a", "documents": ["b", {"text": "c"}], "top_n": 1, "return_documents": True},
}


def test_the_description_is_valid_and_true(server):
    description = server.get("/openapi.json").json
    validate(description)

    def check(value, part):
        validate_value(
            value, part["content"]["application/json"]["schema"] | {"components": description["components"]}
        )

    for path, fields in EXAMPLES.items():
        operation = description["paths"][path]["post" if fields else "get"]
        if fields:
            check(fields, operation["requestBody"])
            kind = operation["responses"]["default"]["$ref"].rpartition("/")[2]
            check(server.post(path, unknown=1).json, description["components"]["responses"][kind])
        check(
            (server.post(path, **fields) if fields else server.get(path)).json, operation["responses"]["200"]
        )


def test_metrics(server):
    def samples():
        families = text_string_to_metric_families(server.get("/metrics").body.decode())
        return {
            (each.name, *sorted(each.labels.values())): each.value
            for family in families
            for each in family.samples
        }

    before = samples()
    server.translate("abcd")
    after = samples()
    for key, growth in {
        ("tolka_requests_total", "/translate", "200"): 1,
        ("tolka_request_seconds_bucket", "+Inf", "/translate"): 1,
        ("tolka_request_seconds_count", "/translate"): 1,
        ("tolka_model_tokens_total", "en-de"): 5,
    }.items():
        assert after[key] - before.get(key, 0) == growth
