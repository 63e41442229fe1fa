// The operand lists of wgmma. Inline PTX must name every accumulator, so each width extends the one before it.
#pragma once

// clang-format off
#define WEFT_NAMES_8 "%0, %1, %2, %3"
#define WEFT_NAMES_16 WEFT_NAMES_8 ", %4, %5, %6, %7"
#define WEFT_NAMES_24 WEFT_NAMES_16 ", %8, %9, %10, %11"
#define WEFT_NAMES_32 WEFT_NAMES_24 ", %12, %13, %14, %15"
#define WEFT_NAMES_40 WEFT_NAMES_32 ", %16, %17, %18, %19"
#define WEFT_NAMES_48 WEFT_NAMES_40 ", %20, %21, %22, %23"
#define WEFT_NAMES_56 WEFT_NAMES_48 ", %24, %25, %26, %27"
#define WEFT_NAMES_64 WEFT_NAMES_56 ", %28, %29, %30, %31"
#define WEFT_NAMES_72 WEFT_NAMES_64 ", %32, %33, %34, %35"
#define WEFT_NAMES_80 WEFT_NAMES_72 ", %36, %37, %38, %39"
#define WEFT_NAMES_88 WEFT_NAMES_80 ", %40, %41, %42, %43"
#define WEFT_NAMES_96 WEFT_NAMES_88 ", %44, %45, %46, %47"
#define WEFT_NAMES_104 WEFT_NAMES_96 ", %48, %49, %50, %51"
#define WEFT_NAMES_112 WEFT_NAMES_104 ", %52, %53, %54, %55"
#define WEFT_NAMES_120 WEFT_NAMES_112 ", %56, %57, %58, %59"
#define WEFT_NAMES_128 WEFT_NAMES_120 ", %60, %61, %62, %63"
#define WEFT_NAMES_136 WEFT_NAMES_128 ", %64, %65, %66, %67"
#define WEFT_NAMES_144 WEFT_NAMES_136 ", %68, %69, %70, %71"
#define WEFT_NAMES_152 WEFT_NAMES_144 ", %72, %73, %74, %75"
#define WEFT_NAMES_160 WEFT_NAMES_152 ", %76, %77, %78, %79"
#define WEFT_NAMES_168 WEFT_NAMES_160 ", %80, %81, %82, %83"
#define WEFT_NAMES_176 WEFT_NAMES_168 ", %84, %85, %86, %87"
#define WEFT_NAMES_184 WEFT_NAMES_176 ", %88, %89, %90, %91"
#define WEFT_NAMES_192 WEFT_NAMES_184 ", %92, %93, %94, %95"
#define WEFT_NAMES_200 WEFT_NAMES_192 ", %96, %97, %98, %99"
#define WEFT_NAMES_208 WEFT_NAMES_200 ", %100, %101, %102, %103"
#define WEFT_NAMES_216 WEFT_NAMES_208 ", %104, %105, %106, %107"
#define WEFT_NAMES_224 WEFT_NAMES_216 ", %108, %109, %110, %111"
#define WEFT_NAMES_232 WEFT_NAMES_224 ", %112, %113, %114, %115"
#define WEFT_NAMES_240 WEFT_NAMES_232 ", %116, %117, %118, %119"
#define WEFT_NAMES_248 WEFT_NAMES_240 ", %120, %121, %122, %123"
#define WEFT_NAMES_256 WEFT_NAMES_248 ", %124, %125, %126, %127"

// c is the constraint.
#define WEFT_FOUR(c, i) c(d[i]), c(d[(i) + 1]), c(d[(i) + 2]), c(d[(i) + 3])
#define WEFT_VALUES_8(c) WEFT_FOUR(c, 0)
#define WEFT_VALUES_16(c) WEFT_VALUES_8(c), WEFT_FOUR(c, 4)
#define WEFT_VALUES_24(c) WEFT_VALUES_16(c), WEFT_FOUR(c, 8)
#define WEFT_VALUES_32(c) WEFT_VALUES_24(c), WEFT_FOUR(c, 12)
#define WEFT_VALUES_40(c) WEFT_VALUES_32(c), WEFT_FOUR(c, 16)
#define WEFT_VALUES_48(c) WEFT_VALUES_40(c), WEFT_FOUR(c, 20)
#define WEFT_VALUES_56(c) WEFT_VALUES_48(c), WEFT_FOUR(c, 24)
#define WEFT_VALUES_64(c) WEFT_VALUES_56(c), WEFT_FOUR(c, 28)
#define WEFT_VALUES_72(c) WEFT_VALUES_64(c), WEFT_FOUR(c, 32)
#define WEFT_VALUES_80(c) WEFT_VALUES_72(c), WEFT_FOUR(c, 36)
#define WEFT_VALUES_88(c) WEFT_VALUES_80(c), WEFT_FOUR(c, 40)
#define WEFT_VALUES_96(c) WEFT_VALUES_88(c), WEFT_FOUR(c, 44)
#define WEFT_VALUES_104(c) WEFT_VALUES_96(c), WEFT_FOUR(c, 48)
#define WEFT_VALUES_112(c) WEFT_VALUES_104(c), WEFT_FOUR(c, 52)
#define WEFT_VALUES_120(c) WEFT_VALUES_112(c), WEFT_FOUR(c, 56)
#define WEFT_VALUES_128(c) WEFT_VALUES_120(c), WEFT_FOUR(c, 60)
#define WEFT_VALUES_136(c) WEFT_VALUES_128(c), WEFT_FOUR(c, 64)
#define WEFT_VALUES_144(c) WEFT_VALUES_136(c), WEFT_FOUR(c, 68)
#define WEFT_VALUES_152(c) WEFT_VALUES_144(c), WEFT_FOUR(c, 72)
#define WEFT_VALUES_160(c) WEFT_VALUES_152(c), WEFT_FOUR(c, 76)
#define WEFT_VALUES_168(c) WEFT_VALUES_160(c), WEFT_FOUR(c, 80)
#define WEFT_VALUES_176(c) WEFT_VALUES_168(c), WEFT_FOUR(c, 84)
#define WEFT_VALUES_184(c) WEFT_VALUES_176(c), WEFT_FOUR(c, 88)
#define WEFT_VALUES_192(c) WEFT_VALUES_184(c), WEFT_FOUR(c, 92)
#define WEFT_VALUES_200(c) WEFT_VALUES_192(c), WEFT_FOUR(c, 96)
#define WEFT_VALUES_208(c) WEFT_VALUES_200(c), WEFT_FOUR(c, 100)
#define WEFT_VALUES_216(c) WEFT_VALUES_208(c), WEFT_FOUR(c, 104)
#define WEFT_VALUES_224(c) WEFT_VALUES_216(c), WEFT_FOUR(c, 108)
#define WEFT_VALUES_232(c) WEFT_VALUES_224(c), WEFT_FOUR(c, 112)
#define WEFT_VALUES_240(c) WEFT_VALUES_232(c), WEFT_FOUR(c, 116)
#define WEFT_VALUES_248(c) WEFT_VALUES_240(c), WEFT_FOUR(c, 120)
#define WEFT_VALUES_256(c) WEFT_VALUES_248(c), WEFT_FOUR(c, 124)

// The width, then the numbers of the operands that follow its accumulators. Some widths have no integer sums.
#define WEFT_FOR_EACH_WGMMA_WIDTH(both, floats) \
  both(8, 4, 5, 6, 7, 8, 9, 10, 11) \
  both(16, 8, 9, 10, 11, 12, 13, 14, 15) \
  both(24, 12, 13, 14, 15, 16, 17, 18, 19) \
  both(32, 16, 17, 18, 19, 20, 21, 22, 23) \
  floats(40, 20, 21, 22, 23, 24, 25, 26, 27) \
  both(48, 24, 25, 26, 27, 28, 29, 30, 31) \
  floats(56, 28, 29, 30, 31, 32, 33, 34, 35) \
  both(64, 32, 33, 34, 35, 36, 37, 38, 39) \
  floats(72, 36, 37, 38, 39, 40, 41, 42, 43) \
  both(80, 40, 41, 42, 43, 44, 45, 46, 47) \
  floats(88, 44, 45, 46, 47, 48, 49, 50, 51) \
  both(96, 48, 49, 50, 51, 52, 53, 54, 55) \
  floats(104, 52, 53, 54, 55, 56, 57, 58, 59) \
  both(112, 56, 57, 58, 59, 60, 61, 62, 63) \
  floats(120, 60, 61, 62, 63, 64, 65, 66, 67) \
  both(128, 64, 65, 66, 67, 68, 69, 70, 71) \
  floats(136, 68, 69, 70, 71, 72, 73, 74, 75) \
  both(144, 72, 73, 74, 75, 76, 77, 78, 79) \
  floats(152, 76, 77, 78, 79, 80, 81, 82, 83) \
  both(160, 80, 81, 82, 83, 84, 85, 86, 87) \
  floats(168, 84, 85, 86, 87, 88, 89, 90, 91) \
  both(176, 88, 89, 90, 91, 92, 93, 94, 95) \
  floats(184, 92, 93, 94, 95, 96, 97, 98, 99) \
  both(192, 96, 97, 98, 99, 100, 101, 102, 103) \
  floats(200, 100, 101, 102, 103, 104, 105, 106, 107) \
  both(208, 104, 105, 106, 107, 108, 109, 110, 111) \
  floats(216, 108, 109, 110, 111, 112, 113, 114, 115) \
  both(224, 112, 113, 114, 115, 116, 117, 118, 119) \
  floats(232, 116, 117, 118, 119, 120, 121, 122, 123) \
  both(240, 120, 121, 122, 123, 124, 125, 126, 127) \
  floats(248, 124, 125, 126, 127, 128, 129, 130, 131) \
  both(256, 128, 129, 130, 131, 132, 133, 134, 135)
// clang-format on
