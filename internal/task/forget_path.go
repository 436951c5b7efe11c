package task

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"checkpoint/internal/journal"
)

const erased = "[erased with a forgotten path]"

// ForgetPath erases a path, or a folder with all below it, from the journal, and returns how many records
// named it. A text that names it goes whole, as does the command of a call that changed it: either may
// quote its content. Exports and [journal.Journal.Damaged] files are not changed.
func (k *Keeper) ForgetPath(project, path string, dryRun bool) (records int, err error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(project, path)
	}
	forgotten := forgottenPath{project: project, absolute: filepath.Clean(path), relative: relative(project, path)}
	var entries []journal.Entry
	var tasks []journal.Task
	find := func(tx *journal.Tx) {
		entries, tasks = nil, nil
		titles := map[string]bool{} // by task, whether its first prompt was erased
		tx.Each(func(entry journal.Entry) {
			changed := forgotten.eraseFrom(&entry)
			if changed {
				entries = append(entries, entry)
			}
			if _, seen := titles[entry.Task]; !seen && entry.Kind == journal.KindPrompt && entry.Label == string(FromPerson) {
				titles[entry.Task] = changed
			}
		})
		for _, task := range tx.Tasks() {
			if titles[task.ID] {
				task.Title = erased
				tasks = append(tasks, task)
			}
		}
	}
	if dryRun {
		err = k.Journal.Read(find)
	} else {
		err = k.Journal.Erase(func(tx *journal.Tx) error {
			find(tx)
			for _, entry := range entries {
				tx.Put(entry)
			}
			for _, task := range tasks {
				tx.PutTask(task)
			}
			return nil
		})
	}
	return len(entries) + len(tasks), err
}

type forgottenPath struct{ project, absolute, relative string }

func (p forgottenPath) eraseFrom(entry *journal.Entry) (changed bool) {
	named := func(text string) bool {
		return mentions(text, p.absolute) || entry.Project == p.project && mentions(text, p.relative)
	}
	erase := func(text *string, regardless bool) {
		if *text != "" && *text != erased && (regardless || named(*text)) {
			*text, changed = erased, true
		}
	}
	listed := len(entry.Call.Files)
	entry.Call.Files = slices.DeleteFunc(entry.Call.Files, func(file journal.File) bool { return named(file.Path) })
	changed = len(entry.Call.Files) < listed
	erase(&entry.Text, changed)
	erase(&entry.Check.Output, changed)
	for i := range entry.Call.Effects {
		erase(&entry.Call.Effects[i].HowToCheck, changed)
	}
	for i := range entry.Plan {
		erase(&entry.Plan[i].Text, false)
	}
	return changed
}

// Mentions reports whether text names a path of a project, by the rule of [Keeper.ForgetPath]. absolute is clean.
func Mentions(text, project, absolute string) bool {
	return mentions(text, absolute) || mentions(text, relative(project, absolute))
}

// mentions finds a path in text where it is not part of a longer name, nor the end of another path.
func mentions(text, path string) bool {
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' }
	for from := 0; ; {
		i := strings.Index(text[from:], path)
		if i < 0 {
			return false
		}
		before, after := text[:from+i], text[from+i+len(path):]
		last, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(strings.TrimSuffix(before, "./"), "/"))
		next, _ := utf8.DecodeRuneInString(strings.TrimPrefix(after, "."))
		if !inName(last) && !inName(next) {
			return true
		}
		from += i + 1
	}
}
