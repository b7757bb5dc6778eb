// Elementwise modes give the same bytes on every device and path. test_quantized.py says what those
// bytes must be.

#include "riffle/quantized.h"

#include <cmath>
#include <random>

#include "engine/numeric/modes.h"
#include "proto/bytes.h"
#include "proto/quantized_layout.h"
#include "tests/support/properties.h"
#include "tests/support/served.h"

namespace riffle::test {
namespace {

constexpr std::array kCodeDtypes = {Dtype::kInt4, Dtype::kUint4, Dtype::kInt8, Dtype::kUint8,
                                    Dtype::kInt32};

Shape OftenAligned(int64_t most) {
  Shape shape = AnyShape(most);
  if (Coin()) shape.back() = RoundUp(shape.back(), 16);
  return shape;
}

// Around the codes' range, with halves and every odd kind of float among them.
Tensor AnyNumbers(const Shape& shape) {
  if (Between(0, 3) == 0) return AnyTensor({Dtype::kFloat32, Dtype::kBfloat16}, shape);
  std::mt19937 random(Between(0, 1000));
  return Build({Dtype::kFloat32, shape}, [&](int64_t, std::byte* to) {
    const float number = std::normal_distribution<float>(0, 4)(random);
    *reinterpret_cast<float*>(to) = random() % 4 == 0 ? std::round(4 * number) / 4 : number;
  });
}

// `plain` asks for one scale.
QuantizeOptions AnyEncoding(const Shape& shape, Dtype dtype, bool plain) {
  QuantizeOptions options{.dtype = dtype, .rounding = Coin() ? Rounding::kEven : Rounding::kAway};
  if (!plain && Coin()) options.axis = AnyAxisOf(shape);
  if (options.axis && Coin())
    options.block_size = Coin() ? 1 + AnyMagnitude(100) : 1 << Between(0, 6);
  const CodeType code(dtype);
  const Shape scales =
      QuantizedLayout(Must(QuantizedType(NameOf(dtype), shape, options.axis, options.block_size)))
          .scale_shape;
  std::mt19937 random(Between(0, 1000));
  if (Between(0, 2) > 0) {
    const float unit = OneOf(std::array{0.25F, 0.25F, 0.1F, 0.0137F, 1e-42F, 1e30F});
    options.scale = Build({Dtype::kFloat32, scales}, [&](int64_t, std::byte* to) {
      *reinterpret_cast<float*>(to) = unit * static_cast<float>(1 + random() % 7);
    });
  }
  if (Coin()) {
    options.zero_point = Build({Dtype::kInt32, scales}, [&](int64_t, std::byte* to) {
      *reinterpret_cast<int32_t*>(to) =
          std::uniform_int_distribution(code.least, code.greatest)(random);
    });
  }
  return options;
}

class Quantized : public Served {
 protected:
  void RequireSameMode(bool plain) const {
    const Shape shape = OftenAligned(20'000);
    const engine::ModeInfo mode = OneOf(engine::kModes);
    const Dtype common = OneOf(kCodeDtypes);
    const auto any_dtype = [&] { return plain ? common : OneOf(kCodeDtypes); };
    std::vector<Tensor> operands(mode.operands);
    for (Tensor& operand : operands) {
      Shape own = shape;
      if (&operand != operands.data()) {
        for (int64_t& length : own) length = Between(0, 2) == 0 ? 1 : length;
      }
      operand = AnyNumbers(own);
      if (plain || Between(0, 3) > 0)
        operand = Must(Reference().Quantize(operand, AnyEncoding(own, any_dtype(), plain)));
    }
    std::ranges::rotate(operands, operands.begin() + Between(0, mode.operands - 1));
    QuantizeOptions options{Dtype::kFloat32};
    if (plain || Between(0, 3) > 0) options = AnyEncoding(shape, any_dtype(), plain);
    RC_LOG() << mode.name << ToString(shape) << " to " << NameOf(options.dtype) << '\n';
    Require(SameBytes(Must(client().Elementwise(mode.name, operands, options)),
                      Must(Reference().Elementwise(mode.name, operands, options))));
  }
};

TEST_P(Quantized, RandomQuantizationsRepeat) {
  ForAll([&] {
    const Tensor x = AnyNumbers(OftenAligned(60'000));
    const QuantizeOptions options = AnyEncoding(x.shape(), OneOf(kCodeDtypes), /*plain=*/false);
    const Tensor codes = Must(client().Quantize(x, options));
    Require(SameBytes(codes, Must(Reference().Quantize(x, options))));
    Require(SameBytes(Must(client().Dequantize(codes)), Must(Reference().Dequantize(codes))));
  });
}

TEST_P(Quantized, RandomModesRepeat) {
  ForAll([&] { RequireSameMode(/*plain=*/false); });
}

TEST_P(Quantized, RandomModesOfOneScaleRepeat) {
  ForAll([&] { RequireSameMode(/*plain=*/true); });
}

TEST_P(Quantized, TheServerChecksScalesThatNoClientMade) {
  const Tensor good = Must(
      FromCodes(Integers({1, 2, 3}), Tensor::Scalar(0.5), Tensor::Scalar(0), {Dtype::kInt4, 0}));
  const QuantizedLayout layout(good.type());
  for (const auto& [at, byte] :
       {std::pair(layout.scales_at + 7, 0xff), {layout.zero_points_at + 1, 8}}) {
    std::vector bytes(good.bytes().begin(), good.bytes().end());
    bytes[at] = static_cast<std::byte>(byte);
    const Tensor resident = Must(client().Put(Tensor(good.type(), bytes)));
    for (int turn = 0; turn < 2; ++turn)
      EXPECT_TRUE(IsInvalid(client().Dequantize(resident), "scale[1] must be positive"));
    EXPECT_TRUE(Must(client().Release(resident)));
  }
}

INSTANTIATE_TEST_SUITE_P(Every, Quantized, testing::ValuesIn(EverySetting()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace riffle::test
