"""verl's losses, each keeping a tally over the micro-batches of an update."""

from collections import defaultdict
from typing import Any

import torch
from verl.workers.config import ActorConfig, CriticConfig, PolicyLossConfig
from verl.workers.utils.losses import ppo_loss, sft_loss, value_loss
from verl.workers.utils.padding import no_padding_2_padding

from sparring.rl.specs import LossSpec
from sparring.rl.verl_backend.batches import jagged

_UNUSED = {"strategy": "fsdp2", "ppo_micro_batch_size_per_gpu": 1}  # required by verl's configs, unread by its losses


class Loss:
    def __init__(self, spec: LossSpec) -> None:
        self._spec = spec
        self.tally: defaultdict[str, float] = defaultdict(float)

    def __call__(self, model_output: Any, data: Any, dp_group: Any = None) -> tuple[torch.Tensor, dict[str, Any]]:
        if self._spec.kind == "supervised":
            return sft_loss(None, model_output, data)[0], {}
        if self._spec.kind == "value":
            return value_loss(CriticConfig(**_UNUSED), model_output, data)[0], {}
        if self._spec.kind == "weighted":  # FSDP averages the ranks' gradients
            outputs = no_padding_2_padding(model_output["values"], data)
            return (outputs * data["weights"].to_padded_tensor(0)).sum() * data["dp_size"], {}
        return self._policy_loss(model_output, data), {}

    def _policy_loss(self, model_output: Any, data: Any) -> torch.Tensor:
        now = no_padding_2_padding(model_output["log_probs"], data).detach()
        mask, sampled = (data[name].to_padded_tensor(0) for name in ("response_mask", "engine_log_probs"))
        if "old_log_probs" not in data:
            # A batch that gets a single update was sampled by the weights being scored, so no extra pass is needed,
            # and the engine's rounding stays out of the gradient.
            data["old_log_probs"] = _by_row(now, data)
        if self._spec.importance_cap:
            ratios = (data["old_log_probs"].to_padded_tensor(0) - sampled).exp()
            data["rollout_is_weights"] = _by_row(ratios.clamp(max=self._spec.importance_cap), data)
            self.tally["importance_capped"] += float(((ratios > self._spec.importance_cap) * mask).sum())
        self.tally["tokens"] += float(mask.sum())
        self.tally["logprob_gap"] += float(((now - sampled).abs() * mask).sum())
        if self._spec.kl:
            self.tally["kl"] += float(((now - data["ref_log_prob"].to_padded_tensor(0)) * mask).sum())
        loss: torch.Tensor = ppo_loss(actor_config(self._spec), model_output, data)[0]
        return loss


def _by_row(padded: torch.Tensor, data: Any) -> torch.Tensor:
    lengths = data["responses"].offsets().diff().tolist()
    return jagged([row[:length] for row, length in zip(padded, lengths, strict=True)])


def actor_config(spec: LossSpec) -> Any:
    settings = {
        "rollout_n": 1,
        "clip_ratio": spec.clip,
        "clip_ratio_low": spec.clip,
        "clip_ratio_high": spec.clip,
        "entropy_coeff": spec.entropy,
        "use_kl_loss": spec.kl > 0,
        "kl_loss_coef": spec.kl,
    }
    mode = PolicyLossConfig(**{"loss_mode": spec.mode, **spec.options.get("policy_loss", {})})
    return ActorConfig(**(_UNUSED | settings | dict(spec.options) | {"policy_loss": mode}))
