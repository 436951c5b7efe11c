package textdiff

// run is a maximal, possibly empty, range of changed tokens on one side.
// The n-th runs of the two sides face each other: both follow the n-th common token.
type run struct {
	changed  []bool
	from, to int
}

func runEnd(changed []bool, from int) int {
	for from < len(changed) && changed[from] {
		from++
	}
	return from
}

func runStart(changed []bool, to int) int {
	for to > 0 && changed[to-1] {
		to--
	}
	return to
}

func (r *run) empty() bool { return r.from == r.to }

func (r *run) next() {
	r.from = r.to + 1
	r.to = runEnd(r.changed, r.from)
}

func (r *run) previous() {
	r.to = r.from - 1
	r.from = runStart(r.changed, r.to)
}

// up moves the run one token up if the result is the same text, and joins any run that it meets.
func (r *run) up(texts []string) bool {
	if r.from == 0 || texts[r.from-1] != texts[r.to-1] {
		return false
	}
	r.changed[r.from-1], r.changed[r.to-1] = true, false
	r.from, r.to = runStart(r.changed, r.from-1), r.to-1
	return true
}

func (r *run) down(texts []string) bool {
	if r.to == len(texts) || texts[r.from] != texts[r.to] {
		return false
	}
	r.changed[r.from], r.changed[r.to] = false, true
	r.from, r.to = r.from+1, runEnd(r.changed, r.to+1)
	return true
}

// slide settles changes that repeated lines let sit in several places, by the convention of diff and git:
// joined where they can be, then facing a change on the other side, else as low as they go.
// A merge depends on it, to see one change made on both sides as the same change.
func slide(texts []string, changed, otherChanged []bool) {
	own := run{changed, 0, runEnd(changed, 0)}
	other := run{otherChanged, 0, runEnd(otherChanged, 0)}
	for own.from < len(texts) {
		if !own.empty() {
			settle(texts, &own, &other)
		}
		own.next()
		other.next()
	}
}

func settle(texts []string, own, other *run) {
	canFace := false
	for size := 0; size != own.to-own.from; {
		size = own.to - own.from
		for own.up(texts) {
			other.previous()
		}
		canFace = !other.empty()
		for own.down(texts) {
			other.next()
			canFace = canFace || !other.empty()
		}
	}
	for canFace && other.empty() && own.up(texts) {
		other.previous()
	}
}
