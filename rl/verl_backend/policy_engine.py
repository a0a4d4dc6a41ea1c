"""verl's FSDP engine, with the output layer applied only where a token is trained."""

from typing import Any

import torch
from verl.utils import tensordict_utils
from verl.utils.torch_functional import entropy_from_logits
from verl.workers.engine.fsdp.transformer_impl import FSDPEngineWithLMHead


class PolicyEngine(FSDPEngineWithLMHead):
    """Most of a multi-turn row is the other seat's text, and logits are the largest tensor of an update.

    Log-probs at untrained positions come back as 0. With verl's packing or fused kernels on, this changes nothing.
    """

    _predicting: torch.Tensor | None = None
    _narrowed = False

    def initialize(self) -> None:
        super().initialize()
        head = self.module.get_output_embeddings()
        if head is not None and not (self.use_remove_padding or self.model_config.use_fused_kernels):
            head.register_forward_pre_hook(self._narrow)

    def prepare_model_inputs(self, micro_batch: Any) -> Any:
        self._predicting = micro_batch["loss_mask"].to_padded_tensor(0).roll(-1, dims=1).bool()
        return super().prepare_model_inputs(micro_batch)

    def prepare_model_outputs(self, output: Any, output_args: Any, micro_batch: Any, logits_processor_func: Any) -> Any:
        if not self._narrowed:
            return super().prepare_model_outputs(output, output_args, micro_batch, logits_processor_func)
        ids = micro_batch["input_ids"]
        predicting = micro_batch["loss_mask"].values().roll(-1).bool()  # no row's first token is trained
        logits = output.logits[0].float() / micro_batch["temperature"]
        labels = ids.values().roll(-1)[predicting]
        results = {"log_probs": -torch.nn.functional.cross_entropy(logits, labels, reduction="none")}
        if tensordict_utils.get_non_tensor_data(micro_batch, "calculate_entropy", False):
            results["entropy"] = entropy_from_logits(logits)
        blank = logits.new_zeros(len(predicting))
        return {
            name: torch.nested.nested_tensor_from_jagged(blank.masked_scatter(predicting, values), ids.offsets())
            for name, values in results.items()
        }

    def _narrow(self, _: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor]:
        self._narrowed = True
        return (inputs[0][self._predicting].unsqueeze(0),)
