import functools
import re
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.pictures import noise

from uw_enhance_core.io.packets import SPLIT_MEMORY, PacketDecoder

COUNT, GROUP = 40, 20
X264 = "scenecut=0:keyint=20:"
X265 = "log-level=none:scenecut=0:keyint=20:pools=none:"
STREAMS = {
    "h264": ("h264", "libx264", {"tune": "zerolatency", "x264-params": X264}),
    "baseline": ("h264", "libx264", {"profile": "baseline", "x264-params": X264}),
    "matrices": ("h264", "libx264", {"x264-params": X264 + "bframes=0:cqm=jvt"}),
    "slices": ("h264", "libx264", {"x264-params": X264 + "bframes=0:slices=3"}),
    "b-frames": ("h264", "libx264", {"x264-params": X264 + "b-adapt=0"}),
    "open groups": ("h264", "libx264", {"x264-params": X264 + "b-adapt=0:open-gop=1"}),
    "interlaced": ("h264", "libx264", {"x264-params": X264 + "bframes=0:interlaced=1"}),
    "sweeps": ("h264", "libx264", {"x264-params": "keyint=10:bframes=0:intra-refresh=1"}),
    "hevc": ("hevc", "libx265", {"tune": "zerolatency", "x265-params": X265}),
    "hevc b-frames": ("hevc", "libx265", {"x265-params": X265 + "b-adapt=0"}),
    "vp9": ("vp9", "libvpx-vp9", {"g": "20", "lag-in-frames": "0", "cpu-used": "8"}),
}


@functools.cache
def packets(name, width=96):
    """Each packet's bytes, and the number of its picture."""
    encoder = av.CodecContext.create(STREAMS[name][1], "w")
    encoder.width, encoder.height, encoder.pix_fmt = width, 96, "yuv420p"
    encoder.time_base, encoder.options = Fraction(1, 30), STREAMS[name][2]
    scene, found = noise((24, 64, 3)).repeat(4, 0).repeat(4, 1), []
    for number in range(COUNT):
        frame = av.VideoFrame.from_ndarray(scene[:, number : number + width].copy(), "rgb24")
        frame.pts = number
        found += encoder.encode(frame)
    return [(bytes(packet), packet.pts) for packet in found + encoder.encode(None)]


def decoded(sent, codec="h264", decoder=None):
    decoder = decoder or PacketDecoder()
    pictures = [one for packet in sent for one in decoder.decode(*packet, codec)]
    return pictures + decoder.finish()


def sound(pictures):
    return [picture.tag for picture in pictures if not picture.damaged]


def units(data):
    return re.split(b"\0?\0\0\1", data)[1:]


@pytest.mark.parametrize("name", STREAMS)
def test_a_whole_stream_has_no_damage(name):
    decoder = PacketDecoder()
    assert sound(decoded(packets(name), STREAMS[name][0], decoder)) == list(range(COUNT))
    assert decoder.missing == 0


@pytest.mark.parametrize("name", ["h264", "slices", "b-frames", "hevc"])
def test_several_pictures_in_one_packet_all_come_out(name):
    sent, codec = [data for data, _ in packets(name)], STREAMS[name][0]
    joined = [(b"".join(sent[start : start + 3]), start) for start in range(0, COUNT, 3)]
    for one, alone in zip(decoded(joined, codec), decoded(packets(name), codec), strict=True):
        assert not one.damaged
        assert np.array_equal(one.pixels.to_ndarray(), alone.pixels.to_ndarray())


@pytest.mark.parametrize("name", ["h264", "baseline", "slices", "hevc", "vp9"])
def test_each_picture_comes_out_with_its_own_packet(name):
    decoder = PacketDecoder()
    for data, number in packets(name):
        assert sound(decoder.decode(data, number, STREAMS[name][0])) == [number]


@pytest.mark.parametrize("name", [name for name in STREAMS if name != "vp9"])
def test_no_smeared_picture_passes_as_sound(name):
    sent, codec = packets(name), STREAMS[name][0]
    truth = [picture.pixels.to_ndarray() for picture in decoded(sent, codec)]
    for lost in (1, 2, 3, 4, 13, 17, 20):
        pictures = decoded(sent[:lost] + sent[lost + 1 :], codec)
        for number, pixels, damaged in pictures:
            assert damaged or np.abs(pixels.to_ndarray() - 1.0 * truth[number]).mean() < 1, lost
        assert lost > 13 or set(sound(pictures)) >= set(range(30, COUNT))


@pytest.mark.parametrize("name", ["h264", "hevc"])
def test_smeared_pictures_still_come_out_until_the_keyframe(name):
    pictures = decoded(packets(name)[:5] + packets(name)[7:], name)
    smeared = [one.tag for one in pictures if one.damaged and one.pixels]
    assert smeared == list(range(7, GROUP))


def test_a_loss_that_the_caller_saw_lasts_until_the_keyframe():
    decoder, sent = PacketDecoder(), packets("vp9")
    pictures = [one for packet in sent[:5] for one in decoder.decode(*packet, "vp9")]
    decoder.note_loss()
    pictures += decoded(sent[6:], "vp9", decoder)
    assert sound(pictures) == [*range(5), *range(GROUP, COUNT)]


@pytest.mark.parametrize("told", [False, True])
def test_a_keyframe_that_lacks_a_slice_heals_nothing(told):
    decoder, pictures = PacketDecoder(), []
    for data, number in packets("slices"):
        kept = data[: data.rindex(b"\0\0\1")] if number == GROUP else data
        pictures += decoder.decode(kept, number, "h264", partial=told and number == GROUP)
    assert sound(pictures) == list(range(GROUP))


@pytest.mark.parametrize("name", ["h264", "hevc", "open groups", "hevc b-frames", "vp9"])
def test_it_joins_at_the_next_keyframe(name):
    decoder = PacketDecoder()
    pictures = decoded(packets(name)[3:], STREAMS[name][0], decoder)
    assert [one.tag for one in pictures] == sound(pictures) == list(range(GROUP, COUNT))
    assert decoder.missing == 0


def test_it_joins_a_stream_that_has_sweeps_for_keyframes():
    assert set(sound(decoded(packets("sweeps")[3:]))) >= set(range(25, COUNT))


def test_the_sender_may_change_its_size_and_codec_whatever_the_label():
    pictures = decoded(packets("h264")[:9] + packets("h264", 64)[:9] + packets("hevc")[:9])
    assert sound(pictures) == list(range(9)) * 3
    assert [one.pixels.width for one in pictures[::9]] == [96, 64, 96]


def test_units_may_follow_their_lengths():
    sent = [
        (b"".join(len(unit).to_bytes(4, "big") + unit for unit in units(data)), number)
        for data, number in packets("h264")
    ]
    assert sound(decoded(sent)) == list(range(COUNT))


@pytest.mark.parametrize(("name", "first"), [("h264", 0), ("slices", GROUP)])
def test_a_live_stream_may_send_each_unit_by_itself(name, first):
    sent = [(b"\0\0\1" + unit, number) for data, number in packets(name) for unit in units(data)]
    assert sound(decoded(sent)) == list(range(first, COUNT))


@pytest.mark.parametrize("name", ["h264", "hevc"])
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 60), st.binary(max_size=6)), max_size=4)
)
def test_any_bytes_are_survived(name, changes):
    sent = [[bytearray(data), number] for data, number in packets(name)[:4]]
    for number, place, new in changes:
        sent[number][0][place : place + 3] = new
    assert sound(decoded(sent + packets(name)[GROUP : GROUP + 3], name))[-1:] == [GROUP + 2]


def test_a_damaged_packet_that_passes_for_a_later_slice_adds_no_lasting_delay():
    decoder, group = PacketDecoder(), [data for data, _ in packets("h264")[:GROUP]]
    for data in (*group, b"\0\0\0\1\x41\x49\x4c\x35"):
        decoder.decode(data, None, "h264")

    stream = enumerate(group * (SPLIT_MEMORY // GROUP + 1))
    tags = [[one.tag for one in decoder.decode(data, tag, "h264")] for tag, data in stream]

    assert tags[-2:] == [[len(tags) - 2], [len(tags) - 1]]
    assert [tag for some in tags for tag in some] == [None, *range(len(tags))]
