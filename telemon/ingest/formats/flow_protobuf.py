"""goflow2's binary format: `FlowMessage`s, each behind its length as a varint."""

import functools
import ipaddress
from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from telemon.ingest.formats.syntax import Column, Syntax, UnreadableError
from telemon.settings import Mapping, SettingsError

# Field numbers, from goflow2's pb/flow.proto.
_ADDRESSES = {
    "src_addr": 6, "dst_addr": 7, "sampler_address": 11, "next_hop": 12, "bgp_next_hop": 100,
}  # fmt: skip
_NUMBERS = {
    "type": 1, "sampling_rate": 3, "bytes": 9, "packets": 10, "next_hop_as": 13, "src_as": 14,
    "dst_as": 15, "in_if": 18, "out_if": 19, "proto": 20, "src_port": 21, "dst_port": 22,
    "ip_tos": 23, "forwarding_status": 24, "vlan_id": 29, "etype": 30, "src_vlan": 33,
    "dst_vlan": 34, "observation_domain_id": 70, "observation_point_id": 71,
    "time_received_ns": 110, "time_flow_start_ns": 111, "time_flow_end_ns": 112,
}  # fmt: skip
_MAX_PREFIX_BYTES = 4
_SEPARATOR = ord("\n")


class FlowProtobuf(Syntax):
    """Decodes only the mapping's fields. As in protobuf itself, an absent number is 0."""

    def __init__(self, mapping: Mapping) -> None:
        file = FileDescriptorProto(name="flow.proto", syntax="proto3")
        message = file.message_type.add(name="FlowMessage")
        known, field = _ADDRESSES | _NUMBERS, FieldDescriptorProto
        for path in mapping.paths():
            if path not in known:
                raise SettingsError(f"goflow2-protobuf has no field {path}: {', '.join(known)}")
            kind = field.TYPE_BYTES if path in _ADDRESSES else field.TYPE_UINT64
            message.field.add(name=path, number=known[path], type=kind)
        pool = DescriptorPool()
        pool.Add(file)
        self._decode = GetMessageClass(pool.FindMessageTypeByName("FlowMessage")).FromString

    def parse(self, piece: bytes) -> object:
        start, end = _body(piece, 0)
        if end != len(piece):
            raise UnreadableError("length prefix does not fit: expected goflow2 v2's -format=bin")
        try:
            return self._decode(piece[start:])
        except DecodeError as error:
            raise UnreadableError(str(error)) from None

    def split(self, message: bytes) -> Iterator[bytes]:
        pieces, rest = frames(message)
        return filter(None, [*pieces, rest])

    def column(self, records: list[Any], path: str) -> Column:
        column = [getattr(record, path) for record in records]
        if path in _ADDRESSES:
            return list(map(_address, column))
        return [time or None for time in column] if path.startswith("time_") else column


def frames(data: bytes) -> tuple[list[bytes], bytes]:
    """The whole messages in `data`, each with its prefix, and what is left over."""
    pieces, at = [], 0
    while at < len(data):
        # goflow2 ends each message in a file with a newline. No flow is just 10 bytes long.
        if data[at] == _SEPARATOR:
            at += 1
            continue
        start, end = _body(data, at)
        if not start < end <= len(data):
            break
        pieces.append(data[at:end])
        at = end
    return pieces, data[at:]


def _body(data: bytes, at: int) -> tuple[int, int]:
    """Where the message behind the prefix at `at` starts and ends."""
    length = 0
    for count, byte in enumerate(data[at : at + _MAX_PREFIX_BYTES], start=1):
        length |= (byte & 0x7F) << 7 * (count - 1)
        if byte < 0x80:
            return at + count, at + count + length
    return at, len(data) + 1


def _address(packed: bytes) -> str | None:
    if len(packed) in (4, 16):
        return _address_text(packed)
    return None if packed else ""


@functools.lru_cache(2**16)
def _address_text(packed: bytes) -> str:
    address = ipaddress.ip_address(packed)
    return str(getattr(address, "ipv4_mapped", None) or address)
