from support.pytorch import fresh_pytorch  # noqa: F401
