"""`mt_eval`: the dialogues of MT-Eval (arXiv 2401.16745), with their twins and ablations."""

from sparring.tasks.mt_eval.exam import MtEval

__all__ = ["MtEval"]
