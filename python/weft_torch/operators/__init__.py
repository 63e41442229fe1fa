"""The operators in torch.ops.weft, each with its gradient and the function that users call."""
