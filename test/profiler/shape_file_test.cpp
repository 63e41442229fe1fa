#include "profiler/shapes/shape_file.hpp"

#include <gmock/gmock.h>

#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace weft::profiler {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// Each shape, followed by a space, and then the notes.
std::string reading_of(const std::string& text) {
  std::ostringstream notes;
  std::string shapes;
  for (const Extents& shape : parse_shapes(text, "f.csv", notes)) shapes += to_string(shape) + " ";
  return shapes + notes.str();
}

std::string error_for(const std::string& text) {
  try {
    reading_of(text);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Shapes, ReadsFilesAsPeopleSaveThem) {
  for (const std::string text : {
           "m,n,k\n1,20,300\n4,50,600\n",
           "m,n,k\n1,20,300\n4,50,600",
           "K,M,N\n300,1,20\n600,4,50\n",
           "m;n;k\n1;20;300\n4;50;600\n",
           "m\tn\tk\n1\t20\t300\n4\t50\t600\n",
           "\xEF\xBB\xBFm,n,k\r\n1,20,300\r\n4,50,600\r\n",
           "m,n,k\r1,20,300\r4,50,600\r",
           "\nm,n,k\n\n1,20,300\n,,\n  \n4,50,600\n\n",
           " m , n , k ,\n 1 , 20 , 300 ,\n4,50,600,,\n",
           "layer,m,n,k,note\n\"q, \"\"k\"\"\",1,20,300,\"two\nlines\"\nup,\"4\",50,600\n",
           "layer;m;n;k\nq,k,v;1;20;300\nup;4;50;600\n",
           "Llama shapes\n# decode\nm,n,k\n1,20,300\n# batch\n4,50,600\n",
           "#,m,n,k\n0,1.0,20.0,300.0\n1,4,0050,600\n",
           "m,n,k\n1,20,300\nk,n,m\n600,50,4\n",
           "# k,n,m\n300,20,1\n600,50,4\n",
           "# bare\n1,20,300\n4,50,600\n",
           "1E+00;2,0E+01;300,00\n4;50;600\n",
           "Decode\n1;20;300\n4;50;600\n",
           "1,20,300\nm,n,k\n4,50,600\n",
           "Decode\n1,20,300\nBatch\nlayer,m,n,k\nup,4,50,600\n",
           "Decode\nm,n,k\n1,20,300\n\uFEFFBatch\nm,n,k\n4,50,600\n",
           "m,n,k\n1,20,300\n\xEF\xBB\xBF\"K\",\"N\",\"M\"\n600,50,4\n",
           "\"Llama\" shapes\nnote,m,n,k\n\"fused\" qkv,1,20,300\n5\" wide,4,50,600\n",
           "m,n,k\n# see,\"this\n1,20,300\n# and,\"that\n4,50,600\n",
           "layer,m,n,k,reduction\nmean pooling,1,20,300,sum\ntotal_proj,4,50,600,mean\n",
       }) {
    EXPECT_EQ(reading_of(text), "1x20x300 4x50x600 ") << text;
  }
}

TEST(Shapes, RefusesABadExtentByLineColumnAndValue) {
  for (const std::string value :
       {"0", "-4", "1.5", "4.000", "1.43E+04", "1e3", "0x10", "big", "99999999999999999999"}) {
    EXPECT_THAT(error_for("m,n,k\r\n\r\n1,2,3\r\n1," + value + ",3\r\n"), StartsWith("f.csv:4: n is '" + value + "'"));
  }
}

TEST(Shapes, RefusesWhatItCouldOnlyGuessAt) {
  EXPECT_THAT(error_for("m,n,k\n#REF!,2,3\n4,5,6\n"), StartsWith("f.csv:2: m is '#REF!'"));
  EXPECT_THAT(error_for("NaN,2,3\n4,5,6\n"), StartsWith("f.csv:1: m is 'NaN'"));
  EXPECT_EQ(error_for("m,n,k\n1,2\n"), "f.csv:2: k is missing");
  EXPECT_THAT(error_for("m,n,k\n1,2,3,4\n"), StartsWith("f.csv:2: the row has 4 fields"));
  EXPECT_THAT(error_for("m;n;k\n16;64;14,336\n"),
              AllOf(StartsWith("f.csv:2: k is '14,336'"), HasSubstr("write 14336")));
  EXPECT_THAT(error_for("1,024\t4,096\t512\n"), StartsWith("f.csv:1: m is '1,024'"));
  EXPECT_EQ(error_for("m,n,k,note\n1,2,3,\"open\n4,5,6,\"a\" b\n"), "f.csv:2: a quotation mark is never closed");
  EXPECT_EQ(error_for("m,n,k,note\n1,2,3,\"open\n4,5,6,\"a\"\n"), "f.csv:2: a quotation mark is never closed");
  EXPECT_EQ(error_for("m,n,k,M\n1,2,3,4\n"), "f.csv:1: the header names the column m twice");
  EXPECT_EQ(error_for("m,n,k,note\n1,2,3,\"open\n4,5,6\n"), "f.csv:2: a quotation mark is never closed");
  EXPECT_EQ(error_for("m,n,k\n"), "f.csv:1: no shapes follow the header");
  EXPECT_THAT(error_for("rows,cols,depth\n1,2,3\n"), HasSubstr("no header names the columns m, n and k"));
  EXPECT_THAT(error_for(""), HasSubstr("no header"));
  EXPECT_THAT(error_for(std::string("\xFF\xFEm\0,\0", 6)), HasSubstr("UTF-16"));
}

TEST(Shapes, RefusesANumberThatACommaMayHaveSplit) {
  EXPECT_EQ(error_for("m,n,k,note\n16,64,14,336\n"),
            "f.csv:2: '14,336' could be two columns, or one number with a thousands separator. Write 14336 for one "
            "number, or '14, 336' with a space for two");
  const std::pair<std::string, std::string> cases[]{
      {"m,n,k,note\n16,28,672,4096\n", "2: '28,672'"},
      {"m,n,k,note\n16,384,64,4096\n", "2: '16,384'"},
      {"m,n,k,note,owner\n16,64,14,336,up\n", "2: '14,336'"},
      {"m,n,k,note\n16,64,14,336,up\n", "2: '14,336'"},
      {"m,n,k,count\n16,64,14,336\n", "2: '14,336'"},
      {"m,n,k,use\n1,2,3,up\n16,28,672,4096\n", "3: '28,672'"},
      {"m,n,k,count\n1,2,3,4\n16,4,096,512\n", "3: '4,096'"},
      {"calls,k,n,m,note\n1,200,64,32,16\n", "2: '1,200'"},
      {"m,n,k\n1,4,096,512\n", "2: '4,096'"},
      {"16,64,14,336\n", "1: '14,336'"},
      {"1,2,3\n16,64,14,336.0\n", "2: '14,336.0'"},
  };
  for (const auto& [text, start] : cases) EXPECT_THAT(error_for(text), StartsWith("f.csv:" + start)) << text;
}

TEST(Shapes, ReadsRowsThatHaveOnlyOneReading) {
  const std::pair<std::string, std::string> cases[]{
      {"m,n,k,count\n16,64,4096,128\n", "16x64x4096 "}, {"m,n,k,note\n16,128,256,up\n", "16x128x256 "},
      {"m,n,k,us\n16,128,256,123.45\n", "16x128x256 "}, {"m,n,k,note\n16,128,256\n", "16x128x256 "},
      {"m,n,k,note\n16,64,14, 336\n", "16x64x14 "},     {"m,n,k,note\n16,64,\"14\",336\n", "16x64x14 "},
      {"m;n;k;note\n16;64;14;336\n", "16x64x14 "},      {"m,n,k,note\n16,64,\"14,336\"\n", "16x64x14336 "},
  };
  for (const auto& [text, reading] : cases) EXPECT_EQ(reading_of(text), reading) << text;
}

TEST(Shapes, NotesADoubtThatTheTableSpeaksAgainst) {
  EXPECT_THAT(reading_of("m,n,k,count\n16,64,4096,128\n16,64,14,336\n"),
              StartsWith("16x64x4096 16x64x14 f.csv:3: note: read as 16x64x14, but '14,336' could be"));
  EXPECT_THAT(reading_of("m,n,k,batch\n128,128,128,1\n256,256,256,2\n"),
              AllOf(StartsWith("128x128x128 256x256x256 f.csv:2: note:"), HasSubstr("f.csv:3: note:")));
  EXPECT_THAT(reading_of("m,n,k\n16,4,096\n"), StartsWith("16x4x96 f.csv:2: note: read as 16x4x96, but '4,096'"));
}

TEST(Shapes, NeverDropsRowsAboveAHeader) {
  for (const std::string text : {"1,2,3\nk,n,m\n4,5,6\n", "up,1,2,3\nlayer,m,n,k\ndown,4,5,6\n",
                                 "1;2;3\nm,n,k\n4,5,6\n", "1,2\nm,n,k\n4,5,6\n", "16,64,14,336\nm,n,k\n4,5,6\n"}) {
    EXPECT_THAT(error_for(text), StartsWith("f.csv:1: the row has numbers, but no header above it")) << text;
  }
  EXPECT_THAT(error_for("depth,rows,cols\n1,2,3\nm,n,k\n4,5,6\n"), StartsWith("f.csv:2: the row has numbers"));
  EXPECT_THAT(error_for("1,2,4k\nm,n,k\n4,5,6\n"), StartsWith("f.csv:1: k is '4k'"));
  EXPECT_THAT(error_for("m,n,k\n1;2;3\nm,n,k\n4,5,6\n"), StartsWith("f.csv:2: m is '1;2;3'"));
  EXPECT_EQ(reading_of("1x2x3\nm,n,k\n4,5,6\n"), "4x5x6 f.csv:1: note: skipped as a title\n");
}

TEST(Shapes, SkipsTotalsWithANote) {
  for (const std::string label : {"Total", "TOTAL:", "sum", "Average", "Mean", "Geomean", "Subtotal", "Grand total",
                                  "Decode Total", "Mean (all)"}) {
    const std::string reading = "1x2x3 f.csv:3: note: skipped the row labelled '" + label + "', which is no shape\n";
    EXPECT_EQ(reading_of("layer,m,n,k\nup,1,2,3\n" + label + ",1,2,3\n"), reading);
    EXPECT_EQ(reading_of("m,n,k,layer\n1,2,3,up\n1.5,2,3," + label + "\n"), reading);
    EXPECT_EQ(reading_of("# bare\n1,2,3\n" + label + ",2,3\n"), reading);
  }
}

TEST(Shapes, HaveALimit) {
  std::string text = "m,n,k\n";
  for (std::size_t i = 0; i < most_shapes; ++i) text += "1,2,3\n";
  EXPECT_EQ(error_for(text), "accepted");
  EXPECT_EQ(error_for(text + "1,2,3\n"), "f.csv:10002: a run takes at most 10000 shapes");
}

TEST(Shapes, CountsTheLinesInsideAQuotedField) {
  EXPECT_THAT(error_for("m,n,k,note\n1,2,3,\"a\nb\"\n1,x,3\n"), StartsWith("f.csv:4:"));
}

}  // namespace
}  // namespace weft::profiler
