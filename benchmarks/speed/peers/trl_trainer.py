"""TRL's GRPOTrainer on the users of a Sparring run, from the same warmed-up model, with the same reward.

Arguments: the run, the dtype, and the file for each step's seconds.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import yaml
from datasets import Dataset
from transformers import TrainerCallback
from trl import GRPOConfig, GRPOTrainer

from benchmarks.speed.step import PARTIAL_CREDIT, steps_of, warmed_model
from sparring import Split
from sparring.evaluation.run_folder import CONFIG, RunFolder
from sparring.tasks.orders import Orders

MICRO_BATCH_ROWS = {"float32": 8, "bfloat16": 32}

run, dtype, times = RunFolder(Path(sys.argv[1])), sys.argv[2], Path(sys.argv[3])
config, steps, task = yaml.safe_load((run.path / CONFIG).read_text()), steps_of(run), Orders()
group = config["batch"]["group_size"]
leads = [record for step in steps for record in step[::group]]
users = [[turn["text"] for turn in lead["turns"] if turn["speaker"] == "simulator"] for lead in leads]
scenarios = [task.scenario(Split.TRAIN, int(lead["scenario"].rpartition("/")[2])) for lead in leads]


def rollout(prompts: list[str], trainer: Any) -> dict[str, list[Any]]:
    """Turn by turn through TRL's own batched generation, as its tool loop goes. A prompt is its user's number."""
    tokenizer, numbers = trainer.processing_class, [*map(int, prompts)]

    def heard(number: int, turn: int) -> list[int]:
        def rendered(*messages: tuple[str, str]) -> str:
            chat = [{"role": role, "content": content} for role, content in messages]
            return tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)

        line = ("user", users[number][turn])
        first, later = rendered(("system", scenarios[number].system), line), rendered(line, ("assistant", "\0"), line)
        return tokenizer.encode(later.partition("\0")[2] if turn else first, add_special_tokens=False)

    openings = [heard(number, 0) for number in numbers]
    rests, masks, replies = [[] for _ in numbers], [[] for _ in numbers], [""] * len(numbers)
    for turn in range(max(len(users[number]) for number in numbers)):
        going = [at for at, number in enumerate(numbers) if turn < len(users[number])]
        for at in going if turn else ():
            between = heard(numbers[at], turn)[rests[at][-1] == tokenizer.eos_token_id :]
            rests[at] += between
            masks[at] += [0] * len(between)
        sampled = trainer._generate_single_turn([openings[at] + rests[at] for at in going], None, {}, 1)[0]
        for at, ids in zip(going, sampled, strict=True):
            rests[at] += ids
            masks[at] += [1] * len(ids)
            replies[at] = tokenizer.decode(ids, skip_special_tokens=True)
    return {"prompt_ids": openings, "completion_ids": rests, "logprobs": None, "env_mask": masks, "reply": replies}


def reward(prompts: list[str], reply: list[str], **_: Any) -> list[float]:
    return [
        (1 - PARTIAL_CREDIT) * task.score(scenario, text) + PARTIAL_CREDIT * task.partial_credit(scenario, text)
        for scenario, text in zip((scenarios[int(prompt)] for prompt in prompts), reply, strict=True)
    ]


class Timer(TrainerCallback):
    seconds: tuple[float, ...] = ()

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self.began = time.monotonic()

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.seconds += (time.monotonic() - self.began,)
        times.write_text(json.dumps(self.seconds))


with tempfile.TemporaryDirectory() as scratch:
    settings = GRPOConfig(
        scratch,
        use_cpu=dtype == "float32",
        bf16=dtype == "bfloat16",
        model_init_kwargs={"dtype": "float32"},
        gradient_checkpointing=False,
        optim="adamw_torch_fused",
        learning_rate=config["target"]["lr"],
        lr_scheduler_type="constant",
        scale_rewards="none",
        num_generations=group,
        max_completion_length=config["target"]["max_tokens"],
        per_device_train_batch_size=MICRO_BATCH_ROWS[dtype],
        gradient_accumulation_steps=len(steps[0]) // MICRO_BATCH_ROWS[dtype],
        max_steps=len(steps),
        shuffle_dataset=False,
        pad_to_multiple_of=None,
        save_strategy="no",
        logging_steps=1,
        report_to="none",
    )
    dataset = Dataset.from_dict({"prompt": [*map(str, range(len(leads)))]})
    GRPOTrainer(str(warmed_model(run)), reward, settings, dataset, callbacks=[Timer()], rollout_func=rollout).train()
