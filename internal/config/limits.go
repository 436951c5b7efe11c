package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"checkpoint/internal/safefile"
)

const (
	maxSize      = "CHECKPOINT_MAX_SIZE"
	maxTotalSize = "CHECKPOINT_MAX_TOTAL_SIZE"
	keepDays     = "CHECKPOINT_KEEP_DAYS"
	keepOpenDays = "CHECKPOINT_KEEP_OPEN_DAYS"

	// smallestBudget keeps a slip such as "5" for "5GB" from evicting everything.
	smallestBudget = 1_000_000
	largestBudget  = math.MaxInt64 / 2
	mostDays       = 36_500
)

// Limits bound what is kept.
type Limits struct {
	MaxSize      int64
	MaxTotalSize int64
	Keep         time.Duration // steps and finished tasks; 0 is for ever
	KeepOpen     time.Duration // unfinished tasks; 0 is for ever

	// Doubt says why the limits may not be what the person meant. While it is set, nothing may be evicted.
	Doubt string
}

func (s *Settings) readLimits(env Env) {
	for _, name := range [...]string{maxSize, maxTotalSize, keepDays, keepOpenDays} {
		text := strings.TrimSpace(env.Get(name))
		if text == "" {
			continue
		}
		parse, want := parseSize, "a size of 1MB or more, such as 5GB"
		if name == keepDays || name == keepOpenDays {
			parse, want = parseDays, "a whole number of days, or 0 for ever"
		}
		value, ok := parse(text)
		if !ok {
			s.reject(name, text, want)
			continue
		}
		if s.Limits == nil {
			s.Limits = map[string]int64{}
		}
		s.Limits[name] = value
	}
}

func (s *Settings) reject(name, value, want string) {
	s.Invalid = append(s.Invalid, fmt.Sprintf("%s is %q, but must be %s", name, value, want))
}

func parseSize(text string) (int64, bool) {
	// The parser drops commas, which would read a decimal comma as a tenfold size.
	size, err := humanize.ParseBytes(text)
	if err != nil || strings.Contains(text, ",") || size < smallestBudget || size > largestBudget {
		return 0, false
	}
	return int64(size), true
}

func parseDays(text string) (int64, bool) {
	days, err := strconv.ParseInt(strings.TrimSuffix(text, "d"), 10, 64)
	return min(days, mostDays), err == nil && days >= 0
}

// EffectiveLimits returns the limits in force: this environment's, else those last set anywhere, else the
// defaults. It remembers this environment's, so that a shell without the variables never shortens history.
func (s Settings) EffectiveLimits() Limits {
	path := filepath.Join(s.Home, "limits.json")
	doubts := s.Invalid
	remembered := map[string]int64{}
	data, err := os.ReadFile(path)
	if err == nil {
		if err = json.Unmarshal(data, &remembered); err == nil {
			err = dropImpossible(remembered)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		doubts = append([]string{fmt.Sprintf("%s cannot be read (%v); delete it and set the limits again", path, err)}, doubts...)
	} else if merged := overlay(remembered, s.Limits); !maps.Equal(merged, remembered) {
		data, _ := json.Marshal(merged) // a map of integers always encodes
		// Unsaved limits still hold for this caller, and the next one tries again.
		_ = safefile.Write(path, data, safefile.Synced)
	}

	defaults := map[string]int64{maxSize: 5e9, maxTotalSize: 20e9, keepDays: 30, keepOpenDays: 180}
	values := overlay(overlay(defaults, remembered), s.Limits)
	const day = 24 * time.Hour
	return Limits{
		MaxSize:      values[maxSize],
		MaxTotalSize: values[maxTotalSize],
		Keep:         time.Duration(values[keepDays]) * day,
		KeepOpen:     time.Duration(values[keepOpenDays]) * day,
		Doubt:        strings.Join(doubts, "; "),
	}
}

// dropImpossible removes the limits that no variable could have set, and names one.
func dropImpossible(limits map[string]int64) (err error) {
	for name, value := range limits {
		isSize, isDays := name == maxSize || name == maxTotalSize, name == keepDays || name == keepOpenDays
		if isSize && (value < smallestBudget || value > largestBudget) || isDays && (value < 0 || value > mostDays) {
			delete(limits, name)
			err = fmt.Errorf("%s cannot be %d", name, value)
		}
	}
	return err
}

func overlay(under, over map[string]int64) map[string]int64 {
	merged := make(map[string]int64, len(under)+len(over))
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}
