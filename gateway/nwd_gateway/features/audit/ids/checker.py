"""Evaluates IDS specifications on each model, from its IFC data where available and otherwise from the index."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from nwd_gateway.core.jobs import raise_if_cancelled, report_progress
from nwd_gateway.core.replies import redact_paths_and_tokens
from nwd_gateway.features.audit.ids.index_evaluator import evaluate_specification
from nwd_gateway.features.audit.ids.outcomes import IdsCheck, SpecificationOutcome
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.items.references import resolve_references
from nwd_gateway.session.target import Target
from nwd_gateway.session.temporary_host import TemporaryHost
from nwd_host.common.errors import NwdError
from nwd_host.common.file_stamp import FileStamp, read_file_stamp
from nwd_host.contract.bulk_reads import Value
from nwd_host.contract.document import ModelInfo
from nwd_host.contract.ids import CheckSpecification, Finding, Specification, Verdicts
from nwd_host.contract.keys import Key, decode_key, encode_key_step

_IFC_DATA_METHOD = "the IFC data"


class _Evaluator(NamedTuple):
    evaluate: Callable[[Specification], Verdicts]
    method: str


class _ModelVerdicts(NamedTuple):
    source: Path | None
    """The IFC file that was evaluated instead of the model."""
    source_stamp: FileStamp | None
    method: str
    verdicts: dict[str, Verdicts]
    """By the specification's JSON."""


class _VerdictCache(dict[int, _ModelVerdicts]):
    """The last check of each model. Another page, a report or an edited IDS repeats most of its specifications."""


def check_specifications(model: Model, specifications: Sequence[Specification], model_names: Sequence[str]) -> IdsCheck:
    """Evaluate `specifications` on the models in `model_names`, or on all models if it is empty."""
    infos = model.document.models
    keys = (
        resolve_references(model, [f"model:{name.removeprefix('model:')}" for name in model_names]).get_keys()
        if model_names
        else map(encode_key_step, range(len(infos)))
    )
    # A root is that of a model, or of a file nested in an NWD.
    roots: dict[int, list[Key]] = {}
    for key in sorted(keys):
        roots.setdefault(decode_key(key)[0], []).append(key)
    by_json = {specification.model_dump_json(): specification for specification in specifications}
    with closing(TemporaryHost()) as temporary_host:
        results = {index: _evaluate_model(model, index, roots[index], by_json, temporary_host) for index in roots}
    is_complete = all(result.method.startswith(_IFC_DATA_METHOD) for result in results.values())
    outcomes = []
    for specification in specifications:
        cache_key = specification.model_dump_json()
        by_model = {index: result.verdicts[cache_key] for index, result in results.items()}
        outcomes.append(SpecificationOutcome(specification, by_model, is_complete))
    return IdsCheck(outcomes, {infos[index].name: result.method for index, result in results.items()})


def _evaluate_model(
    model: Model,
    model_index: int,
    roots: list[Key],
    specifications: dict[str, Specification],
    temporary_host: TemporaryHost,
) -> _ModelVerdicts:
    info, verdict_cache = model.document.models[model_index], model.get_index().caches.get(_VerdictCache)
    needs_source = not model.has_primitive(CheckSpecification) and encode_key_step(model_index) in roots
    source = _find_ifc_source(info) if needs_source else None
    stamp = read_file_stamp(source) if source else None
    method, verdicts = "", {}
    if (cached := verdict_cache.get(model_index)) and (cached.source, cached.source_stamp) == (source, stamp):
        method, verdicts = cached.method, dict(cached.verdicts)
    if not method or specifications.keys() - verdicts.keys():
        evaluator = _create_evaluator(model, model_index, roots, source, temporary_host)
        if evaluator.method != method:
            method, verdicts = evaluator.method, {}
        for index, (cache_key, specification) in enumerate(specifications.items()):
            report_progress(f"Checking {info.name}", index, len(specifications))
            if cache_key not in verdicts:
                verdicts[cache_key] = evaluator.evaluate(specification)
    result = _ModelVerdicts(source, stamp, method, {cache_key: verdicts[cache_key] for cache_key in specifications})
    # A fallback is not cached: a source that failed to open may open next time.
    if method.startswith(_IFC_DATA_METHOD):
        verdict_cache[model_index] = result
    return result


def _find_ifc_source(info: ModelInfo) -> Path | None:
    sources = (Path(path) for path in (info.path, info.source_path) if path and path.lower().endswith(".ifc"))
    return next(filter(Path.is_file, sources), None)


def _create_evaluator(
    model: Model, model_index: int, roots: list[Key], source: Path | None, temporary_host: TemporaryHost
) -> _Evaluator:
    info = model.document.models[model_index]
    if info.missing:
        finding = Finding(encode_key_step(model_index), "", "File", info.name, ["The file is missing"])
        verdicts = Verdicts(passed=0, failed=[], not_checkable=[finding])
        return _Evaluator(lambda _: verdicts, "not at all: the file is missing")
    if model.has_primitive(CheckSpecification):
        return _Evaluator(
            lambda specification: model.call(CheckSpecification(model=model_index, specification=specification)),
            _IFC_DATA_METHOD,
        )
    nodes = model.get_all_items()
    nodes = nodes.with_positions(nodes.index.tree.expand_subtrees(nodes.index.tree.get_positions(roots)))
    try:
        if source is None:
            raise NwdError("NOT_FOUND", "No IFC source is at hand.")
        host = temporary_host.open(source)
    except NwdError as error:
        raise_if_cancelled()
        method = f"the index, which has part of the data. {redact_paths_and_tokens(error.message)}"
        return _Evaluator(partial(evaluate_specification, nodes), method)
    # Lazy, because only findings need keys.
    get_keys_by_guid = cache(lambda: dict(zip(nodes.read_column("guid").to_list(), nodes.get_keys(), strict=True)))
    method = f"{_IFC_DATA_METHOD}, from {source.name} as it is on disk"
    return _Evaluator(partial(_evaluate_source, host, get_keys_by_guid), method)


def _evaluate_source(
    host: Target, get_keys_by_guid: Callable[[], dict[Value | None, Key]], specification: Specification
) -> Verdicts:
    """Evaluate the source file in `host`, and map its findings to the items that Navisworks created from it."""
    verdicts = host.call(CheckSpecification(model=0, specification=specification))
    failed, not_checkable = (
        [finding._replace(key=get_keys_by_guid().get(finding.guid, "")) for finding in findings]
        for findings in (verdicts.failed, verdicts.not_checkable)
    )
    return Verdicts.model_construct(passed=verdicts.passed, failed=failed, not_checkable=not_checkable)
