package grammar

import (
	"regexp"
	"strings"
)

// usualSettings has the value of each of some of Spark's settings that this server follows.
var usualSettings = map[string]string{
	"ansi.enabled": "true", "ansi.enforcereservedkeywords": "false", "ansi.doublequotedidentifiers": "false",
	"casesensitive": "false", "crossjoin.enabled": "true", "groupbyordinal": "true", "orderbyordinal": "true",
	"groupbyaliases": "true", "decimaloperations.allowprecisionloss": "true", "storeassignmentpolicy": "ansi",
	"mapkeydeduppolicy": "exception", "timestamptype": "timestamp_ltz", "parser.escapedstringliterals": "false",
	"parser.quotedregexcolumnnames": "false", "function.concatbinaryasstring": "false",
	"function.eltoutputasstring": "false", "sources.partitionoverwritemode": "static", "timetype.enabled": "true",
	"lateralcolumnalias.enableimplicitresolution": "true", "legacy.timeparserpolicy": "corrected",
	"legacy.cteprecedencepolicy": "corrected",
}

var (
	// tuning matches the settings that only change how Spark works a query out.
	tuning = regexp.MustCompile(
		`^(adaptive|cbo|codegen|shuffle|statistics|inmemorycolumnarstorage|execution\.arrow)\.|` +
			`^(autobroadcastjointhreshold|broadcasttimeout|join\.prefersortmergejoin|optimizer\.excludedrules|` +
			`files\.(maxpartitionbytes|maxrecordsperfile|opencostinbytes)|datetime\.java8api\.enabled)$`)
	zoneOffset = regexp.MustCompile(`^(?:GMT|UTC?)?([+-])(\d\d?)(:\d\d)?$`)
)

// setting takes those of Spark's settings that change nothing here, and the time zone. It leaves others' to PostgreSQL,
// which would take any of Spark's too, and ignore it.
func (p *parser) setting() string {
	if p.sees("set time zone") && p.ahead(3).kind == stringToken && p.hive {
		p.at += 3
		return setZone(p.stringValue())
	}
	if owner := p.ahead(1).key; owner != "spark" && owner != "hive" {
		return ""
	}
	command, start := p.next(), p.peek()
	for p.peek().kind != endToken {
		p.next()
	}
	written, value, _ := strings.Cut(p.text[start.start:p.previous().end], "=")
	written, value = strings.TrimSpace(written), strings.Trim(value, `'" `)
	name := strings.TrimPrefix(strings.ToLower(written), "spark.sql.")
	switch {
	case name == "session.timezone" && command.key == "reset":
		return "RESET TIME ZONE"
	case command.key == "reset":
		return "RESET " + quoteName(written)
	case value == "":
	case name == "session.timezone":
		return setZone(value)
	case tuning.MatchString(name) || strings.EqualFold(usualSettings[name], value):
		return "SET " + quoteName(written) + " = " + quoteLiteral(value)
	}
	p.at = 0
	p.refuse("this setting of Spark's")
	return ""
}

// setZone writes an offset as an interval, since PostgreSQL reads the sign of a string the other way.
func setZone(zone string) string {
	if m := zoneOffset.FindStringSubmatch(zone); m != nil {
		return "SET TIME ZONE INTERVAL " + quoteLiteral(m[1]+m[2]+(m[3] + ":00")[:3]) + " HOUR TO MINUTE"
	}
	return "SET TIME ZONE " + quoteLiteral(zone)
}
