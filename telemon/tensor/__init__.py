"""Tensor completion: arrays in, arrays out."""

from telemon.tensor.otc import OtcResult, OtcSettings, otc
from telemon.tensor.tucker_wopt import TuckerResult, tucker_wopt

__all__ = ["OtcResult", "OtcSettings", "TuckerResult", "otc", "tucker_wopt"]
