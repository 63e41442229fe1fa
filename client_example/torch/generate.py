"""Answers a prompt with a model from the Hugging Face Hub: python generate.py "What is a loom?" [--quantise int4]"""

import argparse

import torch
import transformers
import weft_torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--quantise", choices=["int4", "int8", "e4m3"])
    parser.add_argument("--tokens", type=int, default=32)
    arguments = parser.parse_args()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = weft_torch.convert(weft_torch.from_pretrained(arguments.model, device_map=device), arguments.quantise)
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model)
    messages = [{"role": "user", "content": arguments.prompt}]
    inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt").to(device)
    with torch.no_grad():
        weft_torch.warm_up(model, inputs["input_ids"])
    tokens = model.generate(**inputs, max_new_tokens=arguments.tokens, do_sample=False)
    print(tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True))


if __name__ == "__main__":
    main()
