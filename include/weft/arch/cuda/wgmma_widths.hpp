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
#define WEFT_VALUES_8(c) c(d[0]), c(d[1]), c(d[2]), c(d[3])
#define WEFT_VALUES_16(c) WEFT_VALUES_8(c), c(d[4]), c(d[5]), c(d[6]), c(d[7])
#define WEFT_VALUES_24(c) WEFT_VALUES_16(c), c(d[8]), c(d[9]), c(d[10]), c(d[11])
#define WEFT_VALUES_32(c) WEFT_VALUES_24(c), c(d[12]), c(d[13]), c(d[14]), c(d[15])
#define WEFT_VALUES_40(c) WEFT_VALUES_32(c), c(d[16]), c(d[17]), c(d[18]), c(d[19])
#define WEFT_VALUES_48(c) WEFT_VALUES_40(c), c(d[20]), c(d[21]), c(d[22]), c(d[23])
#define WEFT_VALUES_56(c) WEFT_VALUES_48(c), c(d[24]), c(d[25]), c(d[26]), c(d[27])
#define WEFT_VALUES_64(c) WEFT_VALUES_56(c), c(d[28]), c(d[29]), c(d[30]), c(d[31])
#define WEFT_VALUES_72(c) WEFT_VALUES_64(c), c(d[32]), c(d[33]), c(d[34]), c(d[35])
#define WEFT_VALUES_80(c) WEFT_VALUES_72(c), c(d[36]), c(d[37]), c(d[38]), c(d[39])
#define WEFT_VALUES_88(c) WEFT_VALUES_80(c), c(d[40]), c(d[41]), c(d[42]), c(d[43])
#define WEFT_VALUES_96(c) WEFT_VALUES_88(c), c(d[44]), c(d[45]), c(d[46]), c(d[47])
#define WEFT_VALUES_104(c) WEFT_VALUES_96(c), c(d[48]), c(d[49]), c(d[50]), c(d[51])
#define WEFT_VALUES_112(c) WEFT_VALUES_104(c), c(d[52]), c(d[53]), c(d[54]), c(d[55])
#define WEFT_VALUES_120(c) WEFT_VALUES_112(c), c(d[56]), c(d[57]), c(d[58]), c(d[59])
#define WEFT_VALUES_128(c) WEFT_VALUES_120(c), c(d[60]), c(d[61]), c(d[62]), c(d[63])
#define WEFT_VALUES_136(c) WEFT_VALUES_128(c), c(d[64]), c(d[65]), c(d[66]), c(d[67])
#define WEFT_VALUES_144(c) WEFT_VALUES_136(c), c(d[68]), c(d[69]), c(d[70]), c(d[71])
#define WEFT_VALUES_152(c) WEFT_VALUES_144(c), c(d[72]), c(d[73]), c(d[74]), c(d[75])
#define WEFT_VALUES_160(c) WEFT_VALUES_152(c), c(d[76]), c(d[77]), c(d[78]), c(d[79])
#define WEFT_VALUES_168(c) WEFT_VALUES_160(c), c(d[80]), c(d[81]), c(d[82]), c(d[83])
#define WEFT_VALUES_176(c) WEFT_VALUES_168(c), c(d[84]), c(d[85]), c(d[86]), c(d[87])
#define WEFT_VALUES_184(c) WEFT_VALUES_176(c), c(d[88]), c(d[89]), c(d[90]), c(d[91])
#define WEFT_VALUES_192(c) WEFT_VALUES_184(c), c(d[92]), c(d[93]), c(d[94]), c(d[95])
#define WEFT_VALUES_200(c) WEFT_VALUES_192(c), c(d[96]), c(d[97]), c(d[98]), c(d[99])
#define WEFT_VALUES_208(c) WEFT_VALUES_200(c), c(d[100]), c(d[101]), c(d[102]), c(d[103])
#define WEFT_VALUES_216(c) WEFT_VALUES_208(c), c(d[104]), c(d[105]), c(d[106]), c(d[107])
#define WEFT_VALUES_224(c) WEFT_VALUES_216(c), c(d[108]), c(d[109]), c(d[110]), c(d[111])
#define WEFT_VALUES_232(c) WEFT_VALUES_224(c), c(d[112]), c(d[113]), c(d[114]), c(d[115])
#define WEFT_VALUES_240(c) WEFT_VALUES_232(c), c(d[116]), c(d[117]), c(d[118]), c(d[119])
#define WEFT_VALUES_248(c) WEFT_VALUES_240(c), c(d[120]), c(d[121]), c(d[122]), c(d[123])
#define WEFT_VALUES_256(c) WEFT_VALUES_248(c), c(d[124]), c(d[125]), c(d[126]), c(d[127])

// The width, then the numbers of the operands that follow its accumulators.
#define WEFT_FOR_EACH_WGMMA_WIDTH(define) \
  define(8, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14) \
  define(16, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18) \
  define(24, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22) \
  define(32, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26) \
  define(40, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30) \
  define(48, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34) \
  define(56, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38) \
  define(64, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42) \
  define(72, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46) \
  define(80, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50) \
  define(88, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54) \
  define(96, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58) \
  define(104, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62) \
  define(112, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66) \
  define(120, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70) \
  define(128, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74) \
  define(136, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78) \
  define(144, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82) \
  define(152, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86) \
  define(160, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90) \
  define(168, 84, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94) \
  define(176, 88, 89, 90, 91, 92, 93, 94, 95, 96, 97, 98) \
  define(184, 92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102) \
  define(192, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 106) \
  define(200, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110) \
  define(208, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114) \
  define(216, 108, 109, 110, 111, 112, 113, 114, 115, 116, 117, 118) \
  define(224, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122) \
  define(232, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126) \
  define(240, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129, 130) \
  define(248, 124, 125, 126, 127, 128, 129, 130, 131, 132, 133, 134) \
  define(256, 128, 129, 130, 131, 132, 133, 134, 135, 136, 137, 138)
// clang-format on
