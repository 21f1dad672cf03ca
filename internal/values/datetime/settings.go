package datetime

import (
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Settings is what a session contributes to reading, writing and converting
// dates and times. The zero value is UTC with the default styles.
type Settings struct {
	Zone          *Zone
	DateStyle     DateStyle
	IntervalStyle IntervalStyle
	// Now returns the start of the transaction. It is a function so that a session can tell what depends on it.
	Now func() TimestampTZ
}

func (s *Settings) now() TimestampTZ {
	if s.Now == nil {
		return 0
	}
	return s.Now()
}

// DateStyle is an output layout and the field order for ambiguous dates. The
// zero value is "ISO, MDY".
type DateStyle struct {
	layout layout
	order  fieldOrder
}

type layout uint8

const (
	layoutISO layout = iota
	layoutSQL
	layoutPostgres
	layoutGerman
)

type fieldOrder uint8

const (
	orderMDY fieldOrder = iota
	orderDMY
	orderYMD
)

func (s DateStyle) String() string {
	return [...]string{"ISO", "SQL", "Postgres", "German"}[s.layout] + ", " + [...]string{"MDY", "DMY", "YMD"}[s.order]
}

// ParseDateStyle reads a DateStyle setting. A part that it leaves out stays as in current.
func ParseDateStyle(s string, current DateStyle) (DateStyle, error) {
	if strings.TrimSpace(s) == "" {
		return current, nil
	}
	style := current
	var haveLayout, haveOrder, conflict bool
	setLayout := func(l layout) {
		conflict = conflict || haveLayout && style.layout != l
		style.layout, haveLayout = l, true
	}
	setOrder := func(o fieldOrder) {
		conflict = conflict || haveOrder && style.order != o
		style.order, haveOrder = o, true
	}
	invalid := pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "DateStyle": "%s"`, s)
	for word := range strings.SplitSeq(strings.ToLower(s), ",") {
		switch word = strings.Trim(word, " \t\r\n\""); {
		case word == "iso":
			setLayout(layoutISO)
		case word == "sql":
			setLayout(layoutSQL)
		case strings.HasPrefix(word, "postgres"):
			setLayout(layoutPostgres)
		case word == "german":
			setLayout(layoutGerman)
			if !haveOrder {
				style.order = orderDMY
			}
		case word == "ymd":
			setOrder(orderYMD)
		case word == "dmy", strings.HasPrefix(word, "euro"):
			setOrder(orderDMY)
		case word == "mdy", word == "us", strings.HasPrefix(word, "noneuro"):
			setOrder(orderMDY)
		case word == "default":
			if !haveLayout {
				style.layout = layoutISO
			}
			if !haveOrder {
				style.order = orderMDY
			}
		default:
			return current, invalid.WithDetail(`Unrecognized key word: "%s".`, word)
		}
	}
	if conflict {
		return current, invalid.WithDetail(`Conflicting "datestyle" specifications.`)
	}
	return style, nil
}

// IntervalStyle is a way to write intervals. The zero value is "postgres".
type IntervalStyle uint8

const (
	intervalPostgres IntervalStyle = iota
	intervalVerbose
	intervalSQL
	intervalISO
)

var intervalStyleNames = [...]string{"postgres", "postgres_verbose", "sql_standard", "iso_8601"}

func (s IntervalStyle) String() string { return intervalStyleNames[s] }

// ParseIntervalStyle reads an IntervalStyle setting.
func ParseIntervalStyle(s string) (IntervalStyle, error) {
	for i, name := range intervalStyleNames {
		if strings.EqualFold(s, name) {
			return IntervalStyle(i), nil
		}
	}
	return 0, pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "IntervalStyle": "%s"`, s).
		WithHint("Available values: %s.", strings.Join(intervalStyleNames[:], ", "))
}
