"""Long tables, which have a row for each case and model, and often for each repeat of a resampling too."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.data.cells import as_text
from reportgen.data.columns import case_columns, expected_headers
from reportgen.data.table import MISSING, Joined, Table, class_key, name_key, words_of
from reportgen.data.where import rows_where, where_problems
from reportgen.errors import Caveat, Problem, Refused, suggest
from reportgen.numerals import count
from reportgen.spec.load import LoadedSpec
from reportgen.spec.models import Model
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Bools, Ints

# The words of a column that names each row's model, the most telling first.
MODEL_NAMES = (
    r"^(wflow|workflow|learner|pipeline)( id| name)?$",
    r"^(model|estimator|classifier|clf|regressor|algo|algorithm|method)( id| name| type)?$",
    r"^(config|candidate|params)( id)?$",
)
NUMBERED = r"( ?(id|idx|index|no|nr|num|number))?$"
FOLD = rf"^(cv |k ?|outer |inner |test )?(fold|resample|iteration){NUMBERED}"
REPEAT = rf"^(cv |random )?(rep|repeat|repetition|replicate|split|seed|state|bootstrap){NUMBERED}"
# tidymodels calls these columns `id` and `id2`, so only their cells tell.
RESAMPLE_CELL = re.compile(r"(fold|repeat|resample|bootstrap|slice)[ _]?\d+(\.rep\d+)?", re.IGNORECASE)
TIME = r"^(date|time|day|week|month|quarter|year|period|horizon|step|visit|wave)( \w+)?$"
DATE_CELL = re.compile(r"\d+[-/.]\w+[-/.]\d+")

NAME_THE_ID = "export a column that identifies each case, and name it in `id`"

# This many ids are enough to show a table's layout, and fewer than the least may show one by chance.
MOST_IDS_SEEN = 1000
LEAST_IDS_SEEN = 4
LEAST_ROWS_WITHOUT_ID = 20
# Two models share at least this much of the cases. The rest allows for a fit that failed on a fold.
SHARED_CASES = 0.75
# A few outcomes that differ between two models are a fault in the table, and no sign of other cases.
STRAY_OUTCOMES = 0.05
# Rows agree in the commonest outcome by chance, so it takes this many cases with another to show that they are copies.
LEAST_TELLING_CASES = 5


def with_a_row_a_case(loaded: LoadedSpec, source: str, table: Table) -> Table:
    """Gives the table with one row for each case and repeat, to which each model's own rows are joined as columns."""
    if not table.is_sample:
        # A sample has too few of a case's rows, so the profile makes this check for a streamed table.
        refuse_pooled_models(loaded, table)
    spec = loaded.spec
    models = {name: model for name, model in spec.models.items() if _is_in_long_dataset(model)}
    if not models:
        return table
    joined: dict[str, tuple[Joined, ...]] = {
        model.in_table(column): () for model in models.values() for _, column in model.read_columns
    }
    is_long = any(table.has(column) for model in models.values() for column in model.where or ())
    if not is_long or (spec.id and not table.has(spec.id)):
        # A training set may have no predictions. A missing id is reported with the other missing columns.
        return replace(table, joined=joined)
    chosen = {name: rows_where(table, model.where or {}) for name, model in models.items()}
    rows = {name: in_resampling_order(table, np.flatnonzero(mask)) for name, mask in chosen.items() if mask.any()}
    ids = _case_numbers(table, spec.id) if spec.id else _places_in_order(loaded, table, rows)
    # A case that none of these models scored is still a case, and lacks a prediction.
    is_named = np.logical_or.reduce(list(chosen.values()))
    unscored = np.flatnonzero(~np.isin(ids, ids[is_named]) & ~pd.Series(ids).duplicated().to_numpy())
    row, case, owner = _cases(loaded, table, ids, [*rows.values(), unscored])

    first_row = row[np.unique(case, return_index=True)[1]]
    place_of_case = table.positions_in_source[first_row]
    for number, name in enumerate(rows):
        model = models[name]
        own = table.rows(chosen[name])
        match = np.full(table.size, -1)
        match[place_of_case[case[owner == number]]] = (np.cumsum(chosen[name]) - 1)[rows[name]]
        for _, column in model.read_columns:
            joined[model.in_table(column)] = (Joined(own, column, match),) if table.has(column) else ()
    is_kept = np.zeros(len(table), dtype=bool)
    is_kept[first_row] = True
    caveats = table.caveats
    if others := int(np.count_nonzero(~is_named & ~is_kept)):
        text = f"Left out of {source}: {count(others, 'row')} of models that the spec does not name."
        caveats += (Caveat("other_models", text, "note"),)
    return replace(table.rows(is_kept), joined=joined, caveats=caveats)


def _is_in_long_dataset(model: Model) -> bool:
    return bool(model.where and model.columns and model.path is None)


def read_ids(table: Table, name: str) -> pd.Series:
    column = table.column(name)
    # pandas turns whole numbers into floats as soon as one is missing.
    return as_text(column).str.removesuffix(".0") if column.dtype.kind == "f" else as_text(column)


def refuse_missing_ids(table: Table, name: str, ids: pd.Series, noun: str = "prediction") -> None:
    is_empty = (ids == "").to_numpy()
    if is_empty.any():
        raise table.refusal(name, is_empty, "the id is missing", f"give every {noun} its id")


def _case_numbers(table: Table, id_column: str) -> Ints:
    ids = read_ids(table, id_column)
    refuse_missing_ids(table, id_column, ids)
    return pd.factorize(ids)[0]


def _places_in_order(loaded: LoadedSpec, table: Table, rows: Mapping[str, Ints]) -> Ints:
    """Numbers the cases by their order in each model's rows, for want of an id. `_cases` checks that they agree."""
    if len({len(each) for each in rows.values()}) > 1:
        cause = f"the models have different numbers of rows in {table.source}, so their order cannot match them"
        raise Refused(loaded.origin.problem(("models",), cause, NAME_THE_ID))
    places = np.zeros(len(table), dtype=np.intp)
    for each in rows.values():
        places[each] = np.arange(len(each))
    return places


def _cases(loaded: LoadedSpec, table: Table, ids: Ints, rows_by_model: list[Ints]) -> tuple[Ints, Ints, Ints]:
    """Gives the models' rows one after another, with the number of each one's case and of its model.

    Rows are of one case if they agree in the id and in all that the audit reads about a case. Among the repeats that
    are then alike, a model's first goes with another's first.
    """
    spec = loaded.spec
    row = np.concatenate(rows_by_model)
    owner = np.repeat(np.arange(len(rows_by_model)), [len(rows) for rows in rows_by_model])
    alike = ids[row]
    case = cases_of_ids = _paired(alike, occurrence(_paired(alike, owner)))
    # A model without `where` has one prediction for a case, in every row of it.
    outputs = [column for model in spec.models.values() if not model.where for _, column in model.columns]
    for name in filter(table.has, [*case_columns(spec), *outputs]):
        cells = cell_codes(table, name)[row]
        alike = _paired(alike, cells)
        case = _paired(alike, occurrence(_paired(alike, owner)))
        if case.max() > cases_of_ids.max():
            # Some row found no partner, though its id has one.
            first_of_case = np.unique(case, return_index=True)[1]
            is_surplus = occurrence(ids[row[first_of_case]]) >= _most_by_id(ids[row], owner)[first_of_case]
            odd = int(first_of_case[is_surplus.argmax()])
            rival = np.flatnonzero((ids[row] == ids[row[odd]]) & (cells != cells[odd]))[0]
            raise _disagreement(loaded, table, name, int(row[odd]), int(row[rival]))
    return row, case, owner


def _most_by_id(ids: Ints, owner: Ints) -> Ints:
    """Gives, for each row, the most rows that any one model has for its id."""
    rows_so_far = pd.Series(occurrence(_paired(ids, owner)) + 1)
    return np.asarray(rows_so_far.groupby(ids).transform("max"))


def _disagreement(loaded: LoadedSpec, table: Table, name: str, row: int, rival: int) -> Refused:
    place = table.place(rival)
    other = f'"{table.cell(name, rival)[:60]}" at {f"line {place.line}" if place.line else place.within}'
    if loaded.spec.id is None:
        cause = f"the models' rows are not in the same order: {{cell}} here, and {other}"
        return table.refusal(name, np.arange(len(table)) == row, cause, NAME_THE_ID)
    cause = f'the rows of id "{table.cell(loaded.spec.id, row)[:60]}" differ: {{cell}} here, and {other}'
    fix = "give a case the same value in every model's row, or name in `id` a column that tells the cases apart"
    return table.refusal(name, np.arange(len(table)) == row, cause, fix)


def _paired(one: Ints, other: Ints) -> Ints:
    """Numbers the distinct pairs of codes from 0."""
    return pd.factorize(one.astype(np.int64) * (int(other.max(initial=0)) + 1) + other)[0]


def occurrence(codes: Ints) -> Ints:
    """Counts the earlier rows that have each row's code.

    >>> occurrence(np.array([7, 3, 7, 7])).tolist()
    [0, 0, 1, 2]
    """
    return np.asarray(pd.Series(codes).groupby(codes, sort=False).cumcount())


def cell_codes(table: Table, name: str) -> Ints:
    """Gives a code for each row's cell, which is the same for two spellings of one label."""
    codes, cells = table.codes(name)
    return pd.factorize(pd.Series([class_key(cell) for cell in cells], dtype=object))[0][codes]


def is_same_within(groups: Ints, codes: Ints) -> Bools:
    """Marks the rows that have the code of their group's first row."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(codes == codes[first][group])


def unknown_models(loaded: LoadedSpec, tables: Mapping[str, Table]) -> Iterator[Problem]:
    """Yields the faults of each model whose rows and columns are in none of the datasets."""
    for name, model in loaded.spec.models.items():
        if _is_in_long_dataset(model):
            by_table = [list(_model_problems(loaded, name, model, table)) for table in tables.values()]
            yield from min(reversed(by_table), key=len, default=[])


def _model_problems(loaded: LoadedSpec, name: str, model: Model, table: Table) -> Iterator[Problem]:
    yield from where_problems(loaded, ("models", name, "where"), table, model.where or {})
    for key, column in model.read_columns:
        if not table.has(column):
            fix = suggest(column, filter(None, table.headers))
            yield loaded.origin.problem(("models", name, key), f'column "{column}" is not in {table.source}', fix)


def resampling_columns(table: Table) -> list[str]:
    """Lists the columns that say in which fold or repeat a row was scored."""
    first_row = table.rows(np.arange(len(table)) == 0)
    return [
        name
        for name in plain_headers(table)
        if re.search(f"{FOLD}|{REPEAT}", words_of(name)) or RESAMPLE_CELL.fullmatch(first_row.cell(name, 0))
    ]


def in_resampling_order(table: Table, rows: Ints) -> Ints:
    """Sorts these rows by their repeat and fold, and otherwise keeps their order."""
    names = sorted(resampling_columns(table), key=lambda name: bool(re.search(REPEAT, words_of(name))))
    return rows[np.lexsort([rows, *(table.distinct(name)[0][rows] for name in names)])]


def plain_headers(table: Table) -> list[str]:
    return [name for name in table.headers if name and len(table.positions(name)) == 1]


def model_columns(table: Table, id_column: str, target: str | None, ignored: Collection[str] = ()) -> list[str]:
    """Finds the fewest columns that say which model scored a row, where each case has a row for each model."""
    found = []
    model = None
    for name, values in crossed_columns(table, id_column, target):
        finer = values if model is None else _paired(model, values)
        if name not in ignored and (model is None or finer.max() > model.max()):
            found.append(name)
            model = finer
    return found


def model_columns_without_id(table: Table, target: str) -> list[str]:
    """Finds the columns that are named as models, if each model has the same outcomes, and so the same cases."""
    names = [name for name in plain_headers(table) if is_named_as_model(name) and len(table.distinct(name)[1]) > 1]
    if not names:
        return []
    outcomes = pd.Series(cell_codes(table, target)).groupby([cell_codes(table, name) for name in names])
    if outcomes.size().min() < LEAST_ROWS_WITHOUT_ID or outcomes.nunique().min() < 2:
        return []
    return names if len({np.sort(each).tobytes() for _, each in outcomes}) == 1 else []


def crossed_columns(table: Table, id_column: str, target: str | None) -> Iterator[tuple[str, Ints]]:
    """Yields each column whose values all go through the same cases, and are neither repeats nor times.

    It comes with the codes of its cells, in the rows of some of the ids. The likeliest to name models is first.
    """
    codes, cells = table.distinct(id_column)
    if len(cells) < LEAST_IDS_SEEN or len(cells) > SHARED_CASES * len(table):
        return
    outcome = cell_codes(table, target) if target and table.has(target) else np.zeros(len(table), dtype=np.intp)
    is_telling = outcome != np.bincount(outcome).argmax()
    is_seen = codes % np.intp(len(cells) // MOST_IDS_SEEN + 1) == 0
    # A sample alone may miss a rare outcome.
    is_seen |= np.isin(codes, pd.unique(codes[is_telling])[: LEAST_IDS_SEEN * LEAST_TELLING_CASES])
    seen = table.rows(is_seen)
    ids = codes[is_seen].astype(np.intp)
    outcome, is_telling = outcome[is_seen], is_telling[is_seen]
    resampling = [name for name in resampling_columns(table) if seen.text(name).nunique() > 1]
    in_resample: Ints = ids
    for name in resampling:
        in_resample = _paired(in_resample, pd.factorize(seen.text(name))[0])

    for name in sorted(plain_headers(table), key=_rank_as_model_name):
        if name in (id_column, *resampling) or re.search(TIME, words_of(name)):
            continue
        values, spellings = pd.factorize(seen.text(name))
        if not _is_crossed(ids, outcome, values) or all(map(DATE_CELL.match, spellings)):
            continue
        # Values such as 1, 2, 3 are repeats, unless they share their folds as tuning candidates do.
        # caret, which writes `rowIndex`, has no column of repeats.
        is_tuned = id_column == "rowIndex" or (bool(resampling) and _is_crossed(in_resample, outcome, values))
        telling_ids = np.unique(ids[is_telling & (values == np.bincount(values).argmax())])
        is_shown = target is None or len(telling_ids) >= LEAST_TELLING_CASES
        if is_tuned or is_named_as_model(name) or (is_shown and not _counts_up(list(spellings))):
            yield name, values


def _rank_as_model_name(name: str) -> int:
    matches = (rank for rank, pattern in enumerate(MODEL_NAMES) if re.search(pattern, words_of(name)))
    return next(matches, len(MODEL_NAMES))


def is_named_as_model(name: str) -> bool:
    return _rank_as_model_name(name) < len(MODEL_NAMES)


def _is_crossed(ids: Ints, outcome: Ints, values: Ints) -> bool:
    """Says whether most ids have both of the two commonest values, in one proportion and with the same outcomes."""
    commonest = np.argsort(-np.bincount(values), kind="stable")[:2]
    if len(commonest) < 2:
        return False
    ids = pd.factorize(ids)[0]
    first, second = (np.bincount(ids, weights=values == value) for value in commonest)
    has_both = (first > 0) & (second > 0)
    _, with_ratio = np.unique(first[has_both] / second[has_both], return_counts=True)
    if with_ratio.max(initial=0) < SHARED_CASES * len(first):
        return False
    # A customer's rows for two products are crossed too, but each has an outcome of its own.
    case = _paired(ids, outcome)
    ones, others = (case[has_both[ids] & (values == value)] for value in commonest)
    telling = np.unique(case[outcome != np.bincount(outcome).argmax()])
    return len(np.setxor1d(ones, others)) <= STRAY_OUTCOMES * len(telling)


def _counts_up(cells: Sequence[str]) -> bool:
    """Says whether the cells number something from 0 or 1, as repeats do.

    >>> _counts_up(["run 2", "run 1"]), _counts_up(["0", "1", "2"]), _counts_up(["2", "3"]), _counts_up(["a1", "b2"])
    (True, True, False, False)
    """
    parts = [re.fullmatch(r"(\D*)(\d{1,9})", class_key(cell)) for cell in cells]
    numbers = sorted(int(part[2]) for part in parts if part)
    stems = {part[1] if part else None for part in parts}
    return len(stems) == 1 and numbers in (list(range(len(cells))), list(range(1, len(cells) + 1)))


def where_of_row(table: Table, names: Sequence[str], row: int) -> dict[str, str]:
    """Gives the `where` for the model that scored this row, without the parameters that the model does not have."""
    cells = {name: table.cell(name, row) for name in names}
    return {name: cell for name, cell in cells.items() if cell and (len(names) == 1 or class_key(cell) not in MISSING)}


def unread_model_columns(spec: Spec, table: Table) -> list[str]:
    """Lists the `model_columns` that the spec ignores. A slice for each model would still leave page one pooled."""
    if spec.id is None:
        return model_columns_without_id(table, spec.target)
    # With the id as its `group`, the spec says that an id has several rows by design, such as a patient's two views.
    is_grouped = spec.group is not None and name_key(spec.group) == name_key(spec.id)
    named = set(map(name_key, table.headers if is_grouped else expected_headers(spec)))
    ignored = [name for name in table.headers if name_key(name) in named and not is_named_as_model(name)]
    # Outcomes that are still to be joined are the same in all the rows of an id, so they could tell nothing.
    target = None if spec.labels and not table.has(spec.target) else spec.target
    return model_columns(table, spec.id, target, ignored)


def refuse_pooled_models(loaded: LoadedSpec, table: Table) -> None:
    """Refuses a model whose rows are those of several, since their pooled figures would describe none of them."""
    spec = loaded.spec
    has_outcomes = table.has(spec.target) or spec.labels
    if not (table.has(spec.id or spec.target) and has_outcomes and loaded.intact("models")):
        return
    for name, model in spec.models.items():
        outputs = [column for _, column in model.own_columns]
        if model.path or not outputs or not all(map(table.has, outputs)):
            continue
        own = table.rows(rows_where(table, model.where or {}))
        if not (columns := unread_model_columns(spec, own)):
            continue
        # A column that has one prediction for a case, in all its rows, is one model's.
        ids = own.distinct(spec.id)[0].astype(np.intp) if spec.id else occurrence(cell_codes(own, columns[0]))
        if not all(is_same_within(ids, cell_codes(own, column)).all() for column in outputs):
            raise Refused(pooled_problem(loaded, name, own, columns))


def pooled_problem(loaded: LoadedSpec, name: str, table: Table, columns: list[str]) -> Problem:
    where = {**(loaded.spec.models[name].where or {}), **where_of_row(table, columns, 0)}
    quoted = " and ".join(f'"{column}"' for column in columns)
    cause = f"in {table.source}, each case has a row for each value of {quoted}, so several models would be pooled"
    fix = f"write a model for each value, the first with `where: {json.dumps(where, ensure_ascii=False)}`"
    if not any(map(is_named_as_model, columns)):
        fix += f"; if they are not models, list {quoted} in `slices`"
    return replace(loaded.origin.problem(("models", name), cause, fix), quotes_data=True)
