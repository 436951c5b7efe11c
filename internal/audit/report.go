// Package audit measures Claude Code's own file-history and finds the versions of files in it. It only reads.
//
// A backup is a file in a session's folder. Only the session's transcript says which path it is a copy of.
// A [Version] is one path at one moment: forks repeat records and backups, so several backups may hold the same version.
package audit

import "time"

// Options say what to read. Only ClaudeDir is required.
type Options struct {
	ClaudeDir   string
	ProjectsDir string // default: "projects" in ClaudeDir
	// TempDirs are the folders that count as temporary. The default is the system's usual ones.
	TempDirs []string
	// Project limits [Run] to the sessions that started in or below this folder.
	Project string
	// Session limits [Run] to the session with this id or unique prefix, and adds [Report.Rewind].
	Session string
	// WithoutGit keeps [Versions] from asking git.
	WithoutGit bool
	// Now is the moment that the clock is read at. The default is the present.
	Now time.Time
	// Progress hears how many bytes of transcripts have been read. Calls never overlap.
	Progress func(done, total int64)
}

// Report holds every measurement. No list in it is nil.
type Report struct {
	ClaudeDir string `json:"claude_dir"`
	Project   string `json:"project,omitempty"`

	// The store.
	SessionDirs     int            `json:"session_dirs"`
	Backups         int            `json:"backups"`
	BackupBytes     int64          `json:"backup_bytes"`
	MeanBackupBytes int64          `json:"mean_backup_bytes"`
	Histogram       []VersionCount `json:"version_histogram"`

	// The index. Records are counted as lines, repeats included.
	SnapshotRecords         int `json:"snapshot_records"`
	SnapshotsWithManifest   int `json:"snapshots_with_manifest"`
	TrackedEntries          int `json:"tracked_entries"`
	DeltaRecords            int `json:"delta_records"`
	BackupsNamed            int `json:"backups_named"` // on disk, and named by any record
	BackupsNamedByDeltas    int `json:"backups_named_by_deltas"`
	BackupsNamedByManifests int `json:"backups_named_by_manifests"`
	BackupsNamedByNothing   int `json:"backups_named_by_nothing"`
	MissingBackups          int `json:"missing_backups"` // named by a transcript, and not in its session's folder

	// Coverage. What forks repeat is counted once.
	Sessions            int   `json:"sessions"`
	TranscriptBytes     int64 `json:"transcript_bytes"`
	EditCalls           int   `json:"edit_calls"`
	ShellCalls          int   `json:"shell_calls"`
	SubagentEditCalls   int   `json:"subagent_edit_calls"` // among EditCalls
	Checkpoints         int   `json:"checkpoints"`         // prompts that have a snapshot record
	Prompts             int   `json:"prompts"`             // in sessions with records
	SessionsWithRecords int   `json:"sessions_with_records"`
	SessionsOneToOne    int   `json:"sessions_one_checkpoint_per_prompt"`
	SessionsRecordsOnly int   `json:"sessions_with_records_and_no_dir"`

	// Absences and temporary files.
	TrackedPaths      int `json:"tracked_paths"`
	Absences          int `json:"absences"` // versions that say that the file did not exist
	PathsOnlyAbsent   int `json:"paths_only_absent"`
	PathsFirstAbsent  int `json:"paths_first_absent"`
	DeltasInTemporary int `json:"deltas_in_temporary_folders"`

	// Against git. States are the versions whose content is on disk.
	States             int          `json:"states"`
	StatesCompared     int          `json:"states_compared"`
	StatesInNoCommit   int          `json:"states_in_no_commit"`
	StatesOutsideGit   int          `json:"states_outside_git"`
	StatesInGoneFolder int          `json:"states_in_deleted_folders"` // among StatesOutsideGit
	StatesNotCompared  int          `json:"states_not_compared"`       // git is missing, or could not read the repository
	GitSkipped         string       `json:"git_skipped,omitempty"`     // why nothing was compared
	Repositories       []Repository `json:"repositories"`

	Clock  Clock   `json:"clock"`
	Rewind *Rewind `json:"rewind,omitempty"`

	Trouble
}

// VersionCount is how many backups are their path's Nth in a session.
type VersionCount struct {
	Version int `json:"version"`
	Backups int `json:"backups"`
}

// Repository is the comparison with one repository.
type Repository struct {
	Path       string `json:"path"`
	Compared   int    `json:"states_compared"`
	InNoCommit int    `json:"states_in_no_commit"`
	Error      string `json:"error,omitempty"`
}

// Trouble counts the bad input that was passed over.
type Trouble struct {
	DamagedLines       int `json:"damaged_lines"`
	DamagedTranscripts int `json:"damaged_transcripts"`
	TornTranscripts    int `json:"torn_transcripts"` // the last line is unfinished
	Unreadable         int `json:"unreadable"`       // files and folders
	UnsafeNames        int `json:"unsafe_backup_names"`
	UnplacedEntries    int `json:"entries_without_a_path"`
	RepeatedCalls      int `json:"repeated_calls"` // edit and shell calls that forks repeat
	OtherFiles         int `json:"other_files"`    // in file-history, but not backups
	// Notes explain the first cases of these, and what is missing altogether. They quote paths and names as found.
	Notes []string `json:"notes"`
}

// Clock says what the client's sweep will take, and when.
type Clock struct {
	CleanupDays int  `json:"cleanup_period_days"`
	Configured  bool `json:"configured"` // in the person's settings.json; a project's or managed settings may differ
	// Sweeps has the session folders, soonest first.
	Sweeps []Sweep `json:"sweeps"`
	// AtRisk has the states that are neither in a commit nor the file's present content, soonest to go first.
	// Temporary files come last, and states that git could not be asked about are included.
	AtRisk       []Version `json:"at_risk"`
	OverdueDirs  int       `json:"overdue_dirs"` // may go whenever the client next starts
	DirsThisWeek int       `json:"dirs_within_7_days"`
}

// Sweep is one session folder's end, unless the session is used again.
type Sweep struct {
	Session string    `json:"session"`
	Project string    `json:"project,omitempty"`
	Expires time.Time `json:"expires"`
	Backups int       `json:"backups"`
	Bytes   int64     `json:"bytes"`
	AtRisk  int       `json:"states_at_risk"`
}
