import io

import pytest
from PIL import Image

from grouser.support.pictures import open_picture, painted


@pytest.mark.parametrize("mode", ["I;16", "I;16B"])
def test_a_16_bit_picture_in_either_byte_order_paints_as_its_8_bit_twin(mode):
    file = io.BytesIO()
    Image.frombytes(mode, (1, 1), (100 * 257 + 100).to_bytes(2, "big" if "B" in mode else "little")).save(file, "TIFF")
    assert (painted(open_picture(file.getvalue())).texels == painted(Image.new("L", (1, 1), 100)).texels).all()
