//go:build !windows

package install

import (
	"io/fs"
	"os"
)

const exeSuffix = ""

func programNames(name string) []string { return []string{name} }

func isProgram(info fs.FileInfo) bool { return info.Mode().IsRegular() && info.Mode()&0o111 != 0 }

func replace(staged, target string) error { return os.Rename(staged, target) }
