"""The manual's code blocks, and the whole study that each YAML example stands for."""

from pathlib import Path
from typing import NamedTuple

import yaml
from markdown_it import MarkdownIt

from rsaflow.study.yaml_file import _Loader

HOME = Path(__file__).parents[1]
FILES = [HOME / "README.md", *sorted(HOME.glob("docs/**/*.md"))]
PAGES = {file.stem: file.read_text(encoding="utf-8") for file in FILES}
SECTIONS = ("targets", "models", "analyses", "sets")
# What an example may name without defining it, unless an earlier one on its page does.
BASE = yaml.safe_load("""
name: mine
stimuli: {table: stimuli.tsv, images: images}
training: {table: training.tsv}
participants: participants.tsv
targets:
  IT: {kind: rdms, files: "it/{subject}.csv"}
  IT_small: {kind: rdms, files: "it-small/{subject}.csv"}
  EVC: {kind: rdms, files: "evc/{subject}.csv"}
  V1: {kind: rdms, files: "v1/{subject}.csv"}
  judgments: {kind: arrangements, files: "judgments/{subject}.json"}
models:
  categories: {kind: labels, columns: [category]}
  gist: {kind: gist}
  net: {kind: features, files: "net/{part}.csv"}
""")
# Settings that do nothing by themselves, and a model that uses each.
USERS = yaml.safe_load("""
training: {svm: {kind: readout, of: gist, labels: [animate]}}
inference: {fitted: {kind: reweighted, of: categories}}
""")
# Smaller counts for the keys that an example leaves at their defaults, by kind.
SMALLER = yaml.safe_load("""
recognition: {patch_sizes: [4, 8], intermediate_sizes: [8], patches: 20, natural_patches: 20,
              height: 48, vigilance: [0.7, 0.8]}
""")


class Block(NamedTuple):
    """language: "" for an indented block. number: counted within the page and the language."""

    page: str
    language: str
    number: int
    text: str

    def __str__(self):
        return f"{self.page}-{self.number}"

    def parsed(self):
        """As rsaflow reads YAML."""
        return yaml.load(self.text.encode(), _Loader)


def blocks_in(page, text):
    found = []
    for token in MarkdownIt().parse(text):
        if token.type in ("fence", "code_block"):
            language = token.info.strip()
            number = 1 + sum(block.language == language for block in found)
            found.append(Block(page, language, number, token.content))
    return found


BLOCKS = [block for page, text in PAGES.items() for block in blocks_in(page, text)]


def blocks(language, page=None):
    return [block for block in BLOCKS if block.language == language and page in (None, block.page)]


def _earlier(block):
    """The entries of the page's examples before this one."""
    known = {key: dict(BASE.get(key, {})) for key in SECTIONS}
    for other in blocks("yaml", block.page)[: block.number - 1]:
        example = other.parsed()
        for key in SECTIONS if isinstance(example, dict) else ():
            known[key] |= example.get(key, {})
    return known


def _words(tree):
    """The texts among the values, and the entry of each `entry.part`."""
    if isinstance(tree, dict | list | tuple):
        return set().union(*map(_words, tree.values() if isinstance(tree, dict) else tree))
    return {str(tree).partition(".")[0]}


def completed(example, block=None, also=()):
    """The example as a whole study: with the entries that it names, a target and a model.

    also: a further tree of settings whose names count, such as a claims file's.
    """
    known = _earlier(block) if block else BASE
    study = {key: BASE[key] for key in ("name", "stimuli")} | example
    for key in USERS.keys() & example.keys() if "models" not in example else ():
        study["models"] = USERS[key]
    for _ in range(3):
        words = _words([study | {"name": ""}, also])
        for key in SECTIONS:
            named = {name: entry for name, entry in known.get(key, {}).items() if name in words}
            study[key] = named | study.get(key, {})
    kinds = {entry["kind"] for key in SECTIONS[:3] for entry in study[key].values()}
    if kinds != {"recognition"}:
        study["targets"] = study["targets"] or {"IT": BASE["targets"]["IT"]}
        # The user's own function may see too little of what is planted to show it in the target.
        if all(model["kind"] == "function" for model in study["models"].values()):
            study["models"] |= {"categories": BASE["models"]["categories"]}
    for key, users in (
        ("training", {"phow", "readout", "combi"}),
        ("participants", {"subject_effect"}),
    ):
        study = {key: BASE[key]} | study if kinds & users else study
    for name, analysis in study["analyses"].items():
        study["analyses"][name] = SMALLER.get(analysis["kind"], {}) | analysis
    return study
