"""verl's FSDP engines, computing no prefix twice, no padding, and the output layer only where a token is trained."""

from typing import Any, ClassVar

import torch
from verl.utils import tensordict_utils
from verl.utils.torch_functional import entropy_from_logits
from verl.workers.engine.fsdp.transformer_impl import FSDPEngineWithLMHead, FSDPEngineWithValueHead

from sparring.rollout.engines.packed import can_pack, model_inputs, switch_to_packed
from sparring.rollout.prefixes import Pack


class PackingEngine(FSDPEngineWithLMHead):
    """Runs a micro-batch as one packed sequence. A model that cannot take that stays padded."""

    may_pack: ClassVar[bool] = True  # set before a model is built, since verl's configs have no room for it
    packs = False

    @property
    def _left_to_verl(self) -> bool:
        return bool(self.use_remove_padding or self.use_ulysses_sp or self.model_config.use_fused_kernels)

    def _build_module(self) -> Any:
        module = super()._build_module()
        holds_weights = torch.distributed.get_rank() == 0
        verdict = [holds_weights and self.may_pack and not self._left_to_verl and can_pack(module)]
        torch.distributed.broadcast_object_list(verdict)
        if verdict[0]:
            self.packs = True
            switch_to_packed(module)
        return module

    def prepare_model_inputs(self, micro_batch: Any) -> tuple[Any, dict[str, Any]]:
        """Its `places` say where each of the rows' tokens stands among the model's, once those are flattened."""
        ids = micro_batch["input_ids"]
        if not self.packs:
            inputs, arguments = super().prepare_model_inputs(micro_batch)
            lengths = ids.offsets().diff()
            real = torch.arange(int(lengths.max()), device=ids.device) < lengths[:, None]
            return inputs, arguments | {"places": real.flatten().nonzero()[:, 0]}
        pack = Pack.of([row.tolist() for row in ids.unbind()])
        places = torch.tensor([place for path in pack.paths for place in path], device=ids.device)
        return model_inputs(pack, ids.device), {"places": places}


class CriticEngine(PackingEngine, FSDPEngineWithValueHead):
    def prepare_model_outputs(self, output: Any, output_args: Any, micro_batch: Any, logits_processor_func: Any) -> Any:
        if not self.packs:
            return super().prepare_model_outputs(output, output_args, micro_batch, logits_processor_func)
        return {"values": _by_row(output.logits.flatten()[output_args["places"]], micro_batch)}


class PolicyEngine(PackingEngine):
    """Most of a multi-turn row is the other seat's text, and logits are the largest tensor of an update.

    Log-probs at untrained positions come back as 0.
    """

    _wanted: torch.Tensor
    _narrowed = False

    def initialize(self) -> None:
        super().initialize()
        head = self.module.get_output_embeddings()
        if head is not None and not self._left_to_verl:
            head.register_forward_pre_hook(self._narrow)

    def prepare_model_inputs(self, micro_batch: Any) -> tuple[Any, dict[str, Any]]:
        inputs, arguments = super().prepare_model_inputs(micro_batch)
        predicting = micro_batch["loss_mask"].values().roll(-1).bool()  # no row's first token is trained
        self._wanted, rows = arguments["places"][predicting].unique(return_inverse=True)
        return inputs, arguments | {"predicting": predicting, "logit_rows": rows}

    def prepare_model_outputs(self, output: Any, output_args: Any, micro_batch: Any, logits_processor_func: Any) -> Any:
        if not (self._narrowed or self.packs):
            return super().prepare_model_outputs(output, output_args, micro_batch, logits_processor_func)
        predicting, rows, temperature = output_args["predicting"], output_args["logit_rows"], micro_batch["temperature"]
        logits = (output.logits.squeeze(0) if self._narrowed else output.logits[0, self._wanted]).float()
        logits = logits if temperature == 1 else logits / temperature
        labels = micro_batch["input_ids"].values().roll(-1)[predicting]
        results = {"log_probs": logits.log_softmax(-1)[rows, labels]}
        if tensordict_utils.get_non_tensor_data(micro_batch, "calculate_entropy", False):
            results["entropy"] = entropy_from_logits(logits)[rows]
        blank = logits.new_zeros(len(predicting))
        return {name: _by_row(blank.masked_scatter(predicting, own), micro_batch) for name, own in results.items()}

    def _narrow(self, _: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor]:
        self._narrowed = True
        return (inputs[0].flatten(0, 1)[self._wanted].unsqueeze(0),)


def _by_row(values: torch.Tensor, micro_batch: Any) -> torch.Tensor:
    return torch.nested.nested_tensor_from_jagged(values, micro_batch["input_ids"].offsets())
