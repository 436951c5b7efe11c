package terminal

import (
	"strings"
	"testing"
)

func TestTableAlignsWideAndColouredText(t *testing.T) {
	var out strings.Builder
	Table(&out, "", [][]string{{"报告", "a"}, {Palette(true).Red("x"), "b"}, {"e\u0301", "c"}})
	if want := "报告  a\n\x1b[31mx\x1b[0m     b\ne\u0301     c\n"; out.String() != want {
		t.Errorf("got %q", out.String())
	}
}

func TestFitTableGivesUpAlignmentLast(t *testing.T) {
	rows := [][]string{{"a-rather-long-name", "c_1234", "", "all the tests pass on this one"}, {"b", "c_5678", "", ""}}
	for columns, want := range map[int]string{
		59: " a-rather-long-name  c_1234  all the tests pass on this one\n b                   c_5678\n",
		53: " a-rather-long-name  c_1234  all the tests pass on\n                             this one\n b                   c_5678\n",
		27: " a-rather-long-name  c_1234\n     all the tests pass on\n     this one\n b                   c_5678\n",
		26: " a-rather-long-name\n     c_1234\n     all the tests pass on\n     this one\n b  c_5678\n",
	} {
		var out strings.Builder
		if FitTable(&out, " ", rows, columns); out.String() != want {
			t.Errorf("in %d columns:\n%s", columns, out.String())
		}
	}
}
