"""The core's messages name Python's parameters. From the shell, they name the flags instead."""

import re

from leanfit.cli.values import flag_for

# These are never ordinary words, and so are parameters wherever they stand.
_DISTINCT = (
    "textbook_lambda|effective_df|l1_ratio|time_limit|target_transform|class_weight|random_state"
    "|penalize_intercept|n_jobs|memory_limit|cv|tol"
)
_WORDS = "alpha|budget|penalty|degree|basis|domain|scoring|select|loss|ridge|matrix|clean"
_PHRASES = {
    r", or a value from leanfit\.\w+": "",
    r"(?<=Choose from )None, |(?<=1 or more), or None": "",
    r"fit_intercept is off": "--no-fit-intercept leaves it out",
    r"L2 takes factors or a matrix": "Ridge takes --factors or a matrix",
    r"matrix='smooth'": "--smooth",
    r"(?<=, or )fit a classifier": "use --task classification",
    r"^Unknown label type: continuous\. ": "",
    r"(?<=\. )Fit a regression": "Use --task regression",
    r"(?<=, or )fit a regression": "use --task regression",
    r"(?<=, or )give an alpha and no cv": "give --alpha and --cv none",
    r"such as \(-1, 1\)": "such as -1,1",
    r"^Jitter's scale=": "--jitter ",
    r"(?<=\d )sample(?=s?\b)": "row",
    r"(?<=Or fit in memory)(?=\.$)": ", with a higher --memory-limit and no --scheduler",
}
_PATTERN = re.compile(
    "|".join(
        [
            *(f"(?P<phrase{k}>{phrase})" for k, phrase in enumerate(_PHRASES)),
            r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""",  # a user's own text
            rf"(?<!\S)(?P<set>{_DISTINCT}|{_WORDS})=(?P<value>'[^']*'|[\[(].*?[\])]|[\w.+-]*\w)(?![\w/])",
            rf"(?<!\S)(?P<bare>{_DISTINCT})(?=[.,]?(?: |$))",
            r"(?:^|(?<=takes no )|(?<=Give )|(?<= or )|(?<= and ))(?P<amount>alpha|budget)"
            r"(?=[.,] | and | or | each )",
            r"^(?P<role>factors|toward|keep|matrix)(?= names | has the shape | holds )",
        ]
    )
)


def in_shell_words(message: str) -> str:
    return _PATTERN.sub(_reworded, message)


def _reworded(found: re.Match[str]) -> str:
    group = found.lastgroup
    if group is None:
        return found[0]
    if group.startswith("phrase"):
        return list(_PHRASES.values())[int(group.removeprefix("phrase"))]
    if group == "value":
        value = found["value"].strip("'[]()").replace(", ", ",")
        return f"{flag_for(found['set'])} {'none' if value == 'None' else value}"
    return flag_for(found[group])
