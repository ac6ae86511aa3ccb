"""Random language models of several kinds, whose tokens are characters."""

import string

import tokenizers
import torch
import transformers

SIZES = {"vocab_size": 100, "hidden_size": 16, "num_hidden_layers": 2, "initializer_range": 0.3}
SIZES |= {"bos_token_id": 0, "eos_token_id": 0}
HEADS = {"num_attention_heads": 2, "max_position_embeddings": 128}
ROTARY = HEADS | {"num_key_value_heads": 1, "intermediate_size": 32}
CHUNKS = {"attention_chunk_size": 70, "head_dim": 8, "moe_layers": [], "intermediate_size_mlp": 32}
KINDS = {
    "gpt2": HEADS,
    "llama": ROTARY,
    "mistral": ROTARY | {"sliding_window": 70},
    "gpt_neo": HEADS | {"window_size": 70, "attention_types": [[["global", "local"], 1]]},
    "llama4_text": ROTARY | CHUNKS,
    "opt": HEADS | {"ffn_dim": 32, "word_embed_proj_dim": 16, "init_std": 0.3},
    "bloom": {"num_attention_heads": 2},  # its positions come from the mask
}


def save_tiny(kind, folder):
    config = transformers.AutoConfig.for_model(kind, **SIZES, **KINDS[kind])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    letters = tokenizers.models.BPE({each: at for at, each in enumerate(string.printable)}, [])
    tokenizer = transformers.TokenizersBackend(tokenizer_object=tokenizers.Tokenizer(letters))
    tokenizer.save_pretrained(folder)
