#include "profiler/shapes.hpp"

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace weft::profiler {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::string error_for(const std::string& text) {
  try {
    parse_shapes(text, "f.csv");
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
           "#,m,n,k\n0,1.0,20.0,300.0\n1,4,050,600\n",
           "m,n,k\n1,20,300\nk,n,m\n600,50,4\n",
           "# k,n,m\n300,20,1\n600,50,4\n",
           "# bare\n1,20,300\n4,50,600\n",
       }) {
    EXPECT_THAT(parse_shapes(text, "f.csv"), ElementsAre(Extents{1, 20, 300}, Extents{4, 50, 600})) << text;
  }
}

TEST(Shapes, RefusesABadExtentByLineColumnAndValue) {
  for (const std::string value : {"0", "-4", "1.5", "4.000", "4 096", "1e3", "0x10", "big", "99999999999999999999"}) {
    EXPECT_THAT(error_for("m,n,k\r\n\r\n1,2,3\r\n1," + value + ",3\r\n"), StartsWith("f.csv:4: n is '" + value + "'"));
  }
}

TEST(Shapes, RefusesWhatItCouldOnlyGuessAt) {
  EXPECT_THAT(error_for("m,n,k\n#REF!,2,3\n4,5,6\n"), StartsWith("f.csv:2: m is '#REF!'"));
  EXPECT_EQ(error_for("m,n,k\n1,2\n"), "f.csv:2: k is missing");
  EXPECT_THAT(error_for("m,n,k\n1,4,096,512\n"), AllOf(StartsWith("f.csv:2:"), HasSubstr("thousands separators")));
  EXPECT_EQ(error_for("m,n,k,M\n1,2,3,4\n"), "f.csv:1: the header names the column m twice");
  EXPECT_EQ(error_for("m,n,k,note\n1,2,3,\"open\n4,5,6\n"), "f.csv:2: a quotation mark is never closed");
  EXPECT_EQ(error_for("m,n,k\n"), "f.csv:1: no shapes follow the header");
  EXPECT_THAT(error_for("rows,cols,depth\n1,2,3\n"), HasSubstr("no header names the columns m, n and k"));
  EXPECT_THAT(error_for(""), HasSubstr("no header"));
  EXPECT_THAT(error_for(std::string("\xFF\xFEm\0,\0", 6)), HasSubstr("UTF-16"));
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
