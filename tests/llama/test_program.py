"""tegula-llama on a tiny model that recites a text, in whole and in damaged folders."""

import json
import os
import shutil
import struct
import subprocess
import tempfile
import unittest
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

PROGRAM = Path(os.environ.get("TEGULA_COMMAND", "build/tegula")).with_name(
    "tegula-llama"
)
TOKENIZER = Path(__file__).parent / "tokenizers" / "characters.json"
VOCABULARY = json.loads(TOKENIZER.read_text())["model"]["vocab"]
CONFIG = {
    "model_type": "llama",
    "vocab_size": 301,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": 200,
    "eos_token_id": [7, VOCABULARY["</s>"]],
}
RECITED = "ok→!"


def reciting_weights() -> dict[str, Any]:
    """The layer adds nothing, so each token has one successor: a byte of RECITED."""
    recited = [VOCABULARY[f"<0x{byte:02X}>"] for byte in RECITED.encode()]
    chain = [VOCABULARY["<0x0A>"], *recited, VOCABULARY["</s>"]]
    embeddings, head = np.zeros((301, 64)), np.zeros((301, 64))
    for axis, (token, successor) in enumerate(pairwise(chain)):
        embeddings[token, axis] = head[successor, axis] = 4
    layer = "model.layers.0."
    return {
        "model.embed_tokens.weight": embeddings,
        "lm_head.weight": head,
        "model.norm.weight": np.ones(64),
        layer + "input_layernorm.weight": np.ones(64),
        layer + "post_attention_layernorm.weight": np.ones(64),
        layer + "self_attn.q_proj.weight": np.ones((128, 64)),
        layer + "self_attn.k_proj.weight": np.ones((64, 64)),
        layer + "self_attn.v_proj.weight": np.ones((64, 64)),
        layer + "self_attn.o_proj.weight": np.zeros((64, 128)),
        layer + "mlp.gate_proj.weight": np.ones((96, 64)),
        layer + "mlp.up_proj.weight": np.ones((96, 64)),
        layer + "mlp.down_proj.weight": np.zeros((64, 96)),
    }


def safetensors(weights: dict[str, Any], dtype: str) -> bytes:
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    data = b""
    for name, values in weights.items():
        stored = values.astype("<f2" if dtype == "F16" else "<f4")
        if dtype == "BF16":
            stored = (stored.view("<u4") >> 16).astype("<u2")
        offsets = [len(data), len(data) + stored.nbytes]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        data += stored.tobytes()
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


class Program(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="tegula model "))
        self.addCleanup(shutil.rmtree, self.folder)
        shutil.copy(TOKENIZER, self.folder / "tokenizer.json")
        self.write("config.json", CONFIG)
        self.write("model.safetensors", safetensors(reciting_weights(), "BF16"))

    def write(self, name: str, contents: object) -> None:
        data = (
            contents if isinstance(contents, bytes) else json.dumps(contents).encode()
        )
        (self.folder / name).write_bytes(data)

    def llama(
        self, *words: str, prompt: str = "the\n"
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [PROGRAM, "--model", self.folder, "--prompt", prompt, *words],
            capture_output=True,
            encoding="utf-8",
            timeout=600,
            check=False,
        )

    def says(self, text: str, *words: str, prompt: str = "the\n") -> None:
        done = self.llama(*words, prompt=prompt)
        self.assertEqual((done.returncode, done.stdout), (0, text + "\n"), done.stderr)
        self.assertIn("tokens/s", done.stderr)

    def refuses(self, phrase: str, *words: str, prompt: str = "the\n") -> None:
        done = self.llama(*words, prompt=prompt)
        self.assertIn(done.returncode, (1, 2))
        self.assertIn(phrase, done.stderr)
        self.assertEqual(done.stdout, "")

    def test_it_stops_at_an_end_token_or_at_the_limit(self) -> None:
        self.says(RECITED)
        self.says(RECITED, "--chunk", "1", "--temperature", "0.7", "--top-p", "0.9")
        self.says("ok\ufffd", "--tokens", "4")

    def test_a_chat_template_ends_the_prompt_with_its_own_line(self) -> None:
        self.write("tokenizer_config.json", {"chat_template": "{{ '<|user|>' }}"})
        self.says(RECITED, "--chunk", "1", prompt="o")
        self.write("chat_template.jinja", b"{{ messages }}")
        self.refuses("chat_template.jinja: the chat template is of an unknown format")
        self.says(RECITED, "--raw")

    def test_shards_of_mixed_types_and_files_from_windows(self) -> None:
        (self.folder / "model.safetensors").unlink()
        self.refuses("has neither model.safetensors nor")
        weights = list(reciting_weights().items())
        shards = {"F32": dict(weights[:1]), "F16": dict(weights[1:])}
        places = {name: dtype for dtype, shard in shards.items() for name in shard}
        self.write("model.safetensors.index.json", {"weight_map": places})
        for dtype, shard in shards.items():
            self.refuses("the file is missing")
            self.write(dtype, safetensors(shard, dtype))
        text = json.dumps(CONFIG, indent=2).replace("\n", "\r\n")
        self.write("config.json", text.encode("utf-8-sig"))
        self.says(RECITED)

    def test_damaged_weights_are_named(self) -> None:
        weights = reciting_weights()
        whole = safetensors(weights, "BF16")
        for contents, phrase in [
            (b"", "model.safetensors: the file is truncated"),
            (whole[:100], "model.safetensors: the file is truncated"),
            (whole[:-1], "do not hold `model.layers.0.mlp.down_proj.weight`"),
            (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
            (safetensors(weights, "I32"), "must be BF16, F16 or F32"),
        ]:
            self.write("model.safetensors", contents)
            self.refuses(phrase)

    def test_unsupported_fields_are_named(self) -> None:
        for field, value, phrase in [
            ("model_type", "gpt2", '`model_type` is "gpt2"'),
            ("rope_scaling", {"rope_type": "yarn"}, '`rope_type` is "yarn"'),
            ("quantization_config", {"bits": 4}, "`quantization_config`"),
            ("hidden_size", None, "config.json: `hidden_size` is missing"),
            ("hidden_size", 2**32 + 64, "`hidden_size` is 4294967360"),
            ("num_attention_heads", 0, "`num_attention_heads` is 0"),
            ("intermediate_size", 128, "is [96,64], and config.json needs [128,64]"),
            ("attention_bias", True, "lack `model.layers.0.self_attn.q_proj.bias`"),
            ("max_position_embeddings", 2, "config.json allows 2 positions"),
        ]:
            self.write("config.json", CONFIG | {field: value})
            self.refuses(phrase)
        self.write("config.json", b'{"model_type": ')
        self.refuses("config.json: this is not valid JSON")

    def test_bad_options_are_named(self) -> None:
        self.refuses("--top-p: nan is not from 0 to 1", "--top-p", "nan")
        self.refuses("--tokens: 0 is not from 1", "--tokens", "0")


if __name__ == "__main__":
    unittest.main()
