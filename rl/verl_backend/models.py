"""Builds verl's `TrainingWorker` for a policy, a reference or a critic, on a GPU or a CPU."""

from typing import Any

import torch
import verl.utils.model
from transformers import AutoModelForTokenClassification
from verl.workers.config import FSDPEngineConfig, FSDPOptimizerConfig, HFModelConfig, TrainingWorkerConfig
from verl.workers.engine import EngineRegistry
from verl.workers.engine_workers import TrainingWorker

from sparring.rl.specs import ModelSpec
from sparring.rl.verl_backend.engines import CriticEngine, PackingEngine, PolicyEngine

_PRECISION = {"float32": "fp32", "bfloat16": "bf16"}

# An entry that names the vendor goes before verl's own for the device.
for _kind, _engine in {"language_model": PolicyEngine, "value_model": CriticEngine}.items():
    EngineRegistry.register(_kind, "fsdp2", device="cuda", vendor="nvidia")(_engine)
    EngineRegistry.register(_kind, "fsdp2", device="cpu")(_engine)


def build_model(spec: ModelSpec) -> Any:
    verl.utils.model.load_valuehead_model = _load_critic
    PackingEngine.may_pack = spec.pack
    torch.manual_seed(spec.seed)  # LoRA's first weights
    worker = TrainingWorker(
        TrainingWorkerConfig(
            model_type="value_model" if spec.role == "critic" else "language_model",
            model_config=HFModelConfig(**_model_settings(spec) | dict(spec.options.get("model", {}))),
            engine_config=FSDPEngineConfig(**_engine_settings(spec) | dict(spec.options.get("engine", {}))),
            optimizer_config=FSDPOptimizerConfig(**_optimizer_settings(spec) | dict(spec.options.get("optimizer", {}))),
        )
    )
    worker.reset()
    # FSDP settles its gradient dtype on first use, from the weights that are then trainable. Under LoRA with KL the
    # first use is the reference pass, in which none is.
    worker.engine.module._get_fsdp_state()._lazy_init()
    for module in worker.engine.module.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0  # the engines sample without dropout, so the learner must score without it
    return worker


def _model_settings(spec: ModelSpec) -> dict[str, Any]:
    return {
        "path": spec.path,
        "trust_remote_code": spec.trust_remote_code,
        "use_remove_padding": False,  # verl's packing needs the flash-attn package, which is not a dependency
        "override_config": {"attn_implementation": "sdpa", "attention_dropout": 0.0},
        "enable_gradient_checkpointing": spec.gradient_checkpointing,
        "lora_rank": spec.lora_rank,
        "lora_alpha": spec.lora_alpha,
    }


def _engine_settings(spec: ModelSpec) -> dict[str, Any]:
    return {
        "strategy": "fsdp2",
        "dtype": spec.dtype,
        "mixed_precision": {"param_dtype": _PRECISION[spec.dtype], "reduce_dtype": "fp32", "buffer_dtype": "fp32"},
        "forward_only": spec.role == "reference" and spec.device != "cpu",  # it pins memory, which needs a GPU
        "param_offload": spec.offload,
        "optimizer_offload": spec.offload,
        "use_dynamic_bsz": False,
        "use_torch_compile": False,
        # With one rank there is nothing to gather; with more, a whole unsharded gradient on each would not fit.
        "reshard_after_forward": torch.distributed.get_world_size() > 1,
        "use_no_sync_for_gradient_accumulation": torch.distributed.get_world_size() == 1,
    }


def _optimizer_settings(spec: ModelSpec) -> dict[str, Any]:
    return {
        "lr": spec.lr,
        "weight_decay": 0.0,
        "clip_grad": spec.grad_clip,
        "lr_scheduler_type": "cosine" if spec.decay_steps else "constant",
        "total_training_steps": spec.decay_steps or 1,
        "override_optimizer_config": None if "optimizer" in spec.options.get("optimizer", {}) else {"fused": True},
    }


def _load_critic(local_path: str, torch_dtype: torch.dtype, model_config: Any, trust_remote_code: bool) -> Any:
    """In place of verl's loader, which insists on flash attention and starts from random values."""
    critic, report = AutoModelForTokenClassification.from_pretrained(
        local_path,
        dtype=torch_dtype,
        config=model_config,
        trust_remote_code=trust_remote_code,
        output_loading_info=True,
    )
    for name in report["missing_keys"]:
        torch.nn.init.zeros_(critic.get_parameter(name))
    return critic
