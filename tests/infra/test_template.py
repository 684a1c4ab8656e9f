"""The templates agree with the code, and keep the promises of docs/deploying.md."""

import importlib
import json
import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from infra.templates import ROOT, functions_by_path, load, resources
from longthread.local.api_gateway import function_for
from longthread.runtime.environment import Environment

TEMPLATE = load(ROOT / "template.yaml")
MONITORING = load(ROOT / "infra/monitoring.yaml")
GLOBALS = TEMPLATE["Globals"]["Function"]
FUNCTIONS = resources(TEMPLATE, "Serverless::Function")
FOLDERS = {name: it["CodeUri"].removeprefix("functions/") for name, it in FUNCTIONS.items()}


def statements(function):
    role = FUNCTIONS[function]["Role"]["Fn::GetAtt"].removesuffix(".Arn")
    policies = resources(TEMPLATE, "IAM::ManagedPolicy")
    for policy in resources(TEMPLATE, "IAM::Role")[role]["ManagedPolicyArns"]:
        for statement in policies[policy["Ref"]]["PolicyDocument"]["Statement"]:
            yield statement["Fn::If"][1] if "Fn::If" in statement else statement


def evaluated(node, **parameters):
    """As CloudFormation would, for the functions that build text."""
    match node:
        case {"Fn::Sub": [text, variables]}:
            values = {name: evaluated(it, **parameters) for name, it in variables.items()}
            return evaluated({"Fn::Sub": text}, **parameters, **values)
        case {"Fn::Sub": text}:
            values = {name: it["Default"] for name, it in TEMPLATE["Parameters"].items()}
            values |= {"AWS::Partition": "aws", "AWS::Region": "r", "AWS::AccountId": "1"}
            return re.sub(r"\$\{(.+?)\}", lambda it: (values | parameters)[it[1]], text)
        case {"Fn::Select": [at, {"Fn::Split": [separator, text]}]}:
            return evaluated(text, **parameters).split(separator)[at]
    return node


def test_every_route_reaches_the_function_that_has_it_here_and_on_aws():
    assert set(FOLDERS.values()) == {it.parent.name for it in ROOT.glob("functions/*/app.py")}
    routed = {path: FOLDERS[name] for path, name in functions_by_path(TEMPLATE).items()}
    others = routed.pop("/{proxy+}")
    served = {}
    for folder in FOLDERS.values():
        module = importlib.import_module(f"longthread.handlers.{folder}")
        paths = getattr(module, "PATHS", None) or {route.path for route in module.ROUTES}
        assert not served.keys() & paths
        served |= dict.fromkeys(paths, folder)
    assert routed == {path: folder for path, folder in served.items() if folder != others}
    assert served == {path: function_for(path) for path in served}


def test_the_environment_holds_known_settings_and_no_secret():
    fields = {name.upper(): str(it.annotation) for name, it in Environment.model_fields.items()}
    assert not any("Environment" in it for it in FUNCTIONS.values())
    for name in GLOBALS["Environment"]["Variables"].keys() - {"LONGTHREAD_SECRET_ID"}:
        assert name.startswith("POWERTOOLS_") or "Secret" not in fields[name]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_role_names_what_it_may_touch(function):
    granted = json.dumps(list(statements(function)))
    for statement in statements(function):
        assert "*" not in str(statement["Action"])
        is_broad = "*" in str(statement["Resource"]) and "Condition" not in statement
        assert not is_broad or statement["Action"] == "bedrock:Rerank"
    assert ("sqs:SendMessage" in granted) == (function != "GenerateContext")
    assert ("sqs:ReceiveMessage" in granted) == ("${Model}" in granted) == (function == "Observe")


@pytest.mark.parametrize(
    ("model", "granted"),
    [("bedrock:us.m-v1:0", "us.m-v1:0"), ("openai:m", "none"), ("", "none")],
)
def test_the_role_may_call_the_models_that_the_parameters_name(model, granted):
    calls = [it for it in statements("Observe") if it["Action"] == "bedrock:InvokeModel"]
    named = [it["Resource"] for it in calls if "Condition" not in it]
    arns = [arn for it in named for arn in (it if isinstance(it, list) else [it])]
    assert {evaluated(it, Model=model) for it in arns} == {
        "arn:aws:bedrock:r::foundation-model/amazon.titan-embed-text-v2:0",
        *(f"arn:aws:bedrock:r::foundation-model/{it}" for it in (granted, "none")),
        *(f"arn:aws:bedrock:r:1:inference-profile/{it}" for it in (granted, "none")),
        "arn:aws:bedrock:r:1:project/default",
    }


def test_a_changed_parameter_reaches_the_live_version():
    used = set(re.findall(r'"Ref": "(\w+)"', json.dumps(GLOBALS))) & TEMPLATE["Parameters"].keys()
    for function in FUNCTIONS.values():
        assert function["AutoPublishAliasAllProperties"]
        description = function["VersionDescription"]
        changed = {evaluated(description, **{name: "x:layer:y:2"}) for name in used}
        assert len(changed - {evaluated(description)}) == len(used)


def test_a_versions_description_fits_with_every_option_on():
    description = evaluated(
        FUNCTIONS["Observe"]["VersionDescription"],
        Architecture="x86_64",
        SnapStart="PublishedVersions",
        SecretName="production/eu-west-1/longthread",
        Model="bedrock:global.anthropic.claude-haiku-4-5-20251001-v1:0",
        LargeModel="bedrock:global.anthropic.claude-sonnet-4-5-20250929-v1:0",
        Embedder="local",
        Reranker="bedrock:cohere.rerank-v3-5:0",
        CorsOrigins="https://app.example.com",
        EmbedderLayerArn="arn:aws:lambda:eu-west-1:123456789012:layer:longthread-embedder:12",
    )
    assert len(description) <= 256


def test_the_queues_fit_their_function():
    queues, observe = resources(TEMPLATE, "SQS::Queue"), FUNCTIONS["Observe"]
    assert all(it["SqsManagedSseEnabled"] for it in queues.values())
    sources = [it["Properties"] for it in observe["Events"].values() if it["Type"] == "SQS"]
    assert len(sources) == 2
    for source in sources:
        queue = queues[source["Queue"]["Fn::GetAtt"].removesuffix(".Arn")]
        assert queue["VisibilityTimeout"] >= 6 * observe["Timeout"] and queue["RedrivePolicy"]
        assert source["FunctionResponseTypes"] == ["ReportBatchItemFailures"]


def test_monitoring_shows_every_metric_and_asks_for_nothing_else():
    code = "".join(it.read_text() for it in (ROOT / "layers/core/longthread").rglob("*.py"))
    emitted = set(
        re.findall(r'(?:telemetry\.|^ +)(?:count|duration)\("([A-Z]\w+)"', code, re.MULTILINE)
    )
    [dashboard] = resources(MONITORING, "CloudWatch::Dashboard").values()
    widgets = json.loads(dashboard["DashboardBody"]["Fn::Sub"][0])["widgets"]
    watched = [line[:2] for it in widgets for line in it["properties"].get("metrics", [])]
    alarms = resources(MONITORING, "CloudWatch::Alarm").values()
    watched += [(it["Namespace"], it["MetricName"]) for it in alarms]
    assert {name for namespace, name in watched if namespace == "Longthread"} == emitted
    imported = set(re.findall(r'"\$\{Stack\}-(\w+)"', json.dumps(MONITORING)))
    assert imported == {name for name, it in TEMPLATE["Outputs"].items() if "Export" in it}


def test_a_queue_that_nobody_works_sounds_an_alarm():
    alarms = resources(MONITORING, "CloudWatch::Alarm").values()
    aged = [it for it in alarms if it["MetricName"] == "ApproximateAgeOfOldestMessage"]
    queues = {it["Dimensions"][0]["Value"]["Fn::ImportValue"]["Fn::Sub"] for it in aged}
    assert queues == {"${Stack}-IndexQueueName", "${Stack}-ModelQueueName"}
    assert all(FUNCTIONS["Observe"]["Timeout"] < it["Threshold"] for it in aged)


def test_every_dependency_is_pinned_and_the_layer_has_the_servers():
    def pinned(file):
        lines = (ROOT / file).read_text().splitlines()
        return set(re.findall(r"^([\w-]+)==", "\n".join(lines), re.MULTILINE))

    def names(requirements):
        return {canonicalize_name(Requirement(it).name) for it in requirements} - {"longthread"}

    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert names(extras["server"]) - pinned("layers/core/requirements.txt") == set()
    everything = names(it for extra in extras.values() for it in extra)
    assert everything - pinned("infra/dev-constraints.txt") == set()
