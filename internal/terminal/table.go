package terminal

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	gap = "  "
	// hang indents what did not fit on its row's first line.
	hang = "    "
	// narrowest is the fewest columns in which prose is still easy to read.
	narrowest = 24
)

// Table writes rows of escaped cells with their columns aligned. A row's last cell sets no column's width.
func Table(w io.Writer, indent string, rows [][]string) {
	widths := columnWidths(rows)
	for _, row := range rows {
		fmt.Fprintln(w, strings.TrimRight(indent+align(row, widths), " "))
	}
}

// FitTable is [Table] within a number of columns, for rows of equal length whose last cells are prose. The prose wraps
// in its column or, if that is too narrow, under its row. Nothing is cut, and no other cell is broken.
func FitTable(w io.Writer, indent string, rows [][]string, columns int) {
	widths := columnWidths(rows)
	room, beside := ProseRoom(indent, rows, columns)
	for _, row := range rows {
		cells, prose := row[:len(row)-1], Wrap(row[len(row)-1], room)
		lines, margin := []string{align(append(slices.Clip(cells), ""), widths)}, hang
		switch {
		case beside:
			margin = strings.Repeat(" ", lastColumn(widths))
			lines[0], prose = lines[0]+prose[0], prose[1:]
		case Width(indent)+lastColumn(widths)-len(gap) > columns:
			lines = flow(cells, columns-Width(indent))
		}
		for _, line := range prose {
			lines = append(lines, margin+line)
		}
		for _, line := range lines {
			if line = strings.TrimRight(line, " "); line != "" {
				fmt.Fprintln(w, indent+line)
			}
		}
	}
}

// ProseRoom returns how many columns [FitTable] gives to the last cells, and whether they stand beside the others.
func ProseRoom(indent string, rows [][]string, columns int) (room int, beside bool) {
	room = columns - Width(indent) - lastColumn(columnWidths(rows))
	if room >= narrowest || !slices.ContainsFunc(rows, func(row []string) bool { return Width(row[len(row)-1]) > room }) {
		return room, true
	}
	return columns - Width(indent+hang), false
}

func align(row []string, widths []int) string {
	var line strings.Builder
	for i, cell := range row {
		if line.WriteString(cell); i < len(row)-1 && widths[i] > 0 {
			line.WriteString(strings.Repeat(" ", widths[i]-Width(cell)) + gap)
		}
	}
	return line.String()
}

// flow puts as many cells on each line as fit, unaligned.
func flow(cells []string, columns int) (lines []string) {
	for _, cell := range cells {
		switch last := len(lines) - 1; {
		case cell == "":
		case last < 0:
			lines = append(lines, cell)
		case Width(lines[last]+gap+cell) > columns:
			lines = append(lines, hang+cell)
		default:
			lines[last] += gap + cell
		}
	}
	return lines
}

func lastColumn(widths []int) (start int) {
	for _, width := range widths {
		if width > 0 {
			start += width + len(gap)
		}
	}
	return start
}

func columnWidths(rows [][]string) (widths []int) {
	for _, row := range rows {
		for i := range len(row) - 1 {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], Width(row[i]))
		}
	}
	return widths
}
