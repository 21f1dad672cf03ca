package difftest

import "regexp"

var (
	timeFields = among(
		"year¦month¦day¦hour¦minute¦second¦milliseconds¦microseconds¦week¦quarter¦decade¦century¦millennium¦epoch¦dow¦isodow¦doy¦isoyear¦julian¦timezone¦timezone_hour¦YEARS¦mon")
	zones = among(
		"UTC¦America/New_York¦Europe/London¦Asia/Kolkata¦Australia/Lord_Howe¦EST¦PDT¦CET¦UTC+3¦-02:30¦asia/tokyo")
	timeFormat = repeated(sequence(among("¦¦¦¦FM"),
		among("YYYY¦YYY¦YY¦Y,YYY¦IYYY¦MM¦Mon¦MONTH¦month¦DD¦DDD¦IDDD¦D¦ID¦Dy¦Day¦HH¦HH12¦HH24¦MI¦SS¦MS¦US¦FF3¦SSSS¦AM¦p.m.¦BC¦W¦WW¦IW¦CC¦J¦Q¦RM¦TZ¦OF¦TZH:TZM¦\"at\""), among("¦¦¦¦¦th"), among(" ¦ ¦-¦/¦:¦")), 1, 3, "")
	numFormat = either(
		sequence(among("¦¦FM"), among("¦¦¦S¦MI¦SG¦L¦PL"), among("9¦999¦0999¦990¦9,999¦9G999G999¦99999999999¦"),
			among("¦¦.9¦.99¦D00¦.0999¦V99"), among("¦¦¦¦S¦MI¦PR¦th¦ %")),
		among("RN¦FMrn¦9.99EEEE¦9999.99¦FM999.00¦S9999"),
	)
	regexps = repeated(sequence(among(`a¦b¦c¦.¦,¦ ¦é¦[a-c]¦[^a]¦\w¦\s¦\d¦(a)¦(a|ab)¦(b|)¦(.)¦(?:bc)¦[[:upper:]]`),
		among("¦¦¦¦*¦+¦?¦*?¦+?¦{2}¦{1,2}"), among(`¦¦¦¦¦¦¦¦¦¦$¦|¦|^¦\y¦(?=b)`)), 0, 3, "")
	likes = repeated(among(`%¦%¦_¦a¦b¦c¦A¦é¦\%¦\\¦ `), 0, 4, "")
)

// argumentHints give text that means something to a function. The first whose
// pattern matches "name position first-type type" is taken.
var argumentHints = []struct {
	pattern *regexp.Regexp
	values  source
}{
	{hint(`(.*soundex|difference|.*metaphone.*|daitch_mokotoff|levenshtein.*) . text text`), names},
	{hint(`(metaphone|levenshtein.*) . text int4`), numbers(0, 8)},
	{hint(`(.*similarity.*|show_trgm) . text text`), phrases},
	{hint(`(digest 1|hmac 2) .*`), among("md5¦sha1¦SHA224¦sha256¦sha384¦sha512¦sha3-256")},
	{hint(`(..crypt 2|..crypt_iv 3) .*`), sequence(among("aes¦aes-cbc¦aes-ecb¦3des"), among("¦¦/pad:pkcs¦/pad:none"))},
	{hint(`crypt 0 .*`), phrases},
	{hint(`crypt 1 .*`), sequence(among("¦_1...¦$1$¦$2a$04$"), repeated(among("a¦Z¦0¦.¦/¦q"), 22, 22, ""))},
	{hint(`unaccent 0 .*`), names},
	{hint(`.* 1 hstore text`), storeKeys},
	{hint(`.* 1 hstore _text`), arraysOf(storeKeys)},
	{hint(`(extract|date_part|date_trunc) 0 .* text`), timeFields},
	{hint(`(timezone 0|date_trunc 2|date_add 2|date_subtract 2|make_timestamptz 6) .* text`), zones},
	{hint(`to_char 1 (time|interval).*`), timeFormat},
	{hint(`(to_char|to_number) 1 .*`), numFormat},
	{hint(`to_number 0 .*`), either(decimals, among("1,234.50¦<12>¦12-¦ 5¦$3.10"))},
	{hint(`to_(date|timestamp) 0 text .*`), either(days, moments, among("20240229¦5 Mar 21¦2021 10 3¦12"))},
	{
		hint(`to_(date|timestamp) 1 .*`), either(timeFormat,
			among("YYYY-MM-DD¦YYYY-MM-DD HH24:MI:SS¦YYYY-MM-DD HH:MI:SS.US¦YYYYMMDD¦DD Mon YY¦IYYY IW ID¦YYYY-DDD¦FXYYYY-MM-DD")),
	},
	{hint(`make_(date|timestamp|timestamptz) 0 .*`), numbers(-50, 2100)},
	{hint(`make_(date|time|timestamp|timestamptz) . .* int4`), numbers(1, 13)},
	{hint(`(regexp_.*|.*regex(eq|ne)|substring) 1 (text|name|bpchar) text`), regexps},
	{hint(`regexp_replace 2 .* text`), among(`¦x¦[\&]¦\1¦\2\1¦\\`)},
	{hint(`regexp_.* [2-6] .* text`), among("¦¦i¦g¦gi¦n¦x¦c")},
	{hint(`regexp_.* [2-6] .* int4`), numbers(0, 3)},
	{hint(`(.*like 1|like_escape 0|similar.*escape 0) .* text`), likes},
	{hint(`(.*_escape 1|substring 2) .* text`), among(`\¦#¦a¦`)},
	{hint(`(encode|decode) 1 .*`), among("hex¦base64¦escape¦HEX")},
	{hint(`decode 0 .*`), among(`¦61ff¦YWJj¦YQ==¦a\\b¦\001¦6 1`)},
	{hint(`convert.* [12] .*`), among("UTF8¦utf-8¦LATIN1¦SQL_ASCII")},
	{hint(`(normalize|is_normalized) 1 .*`), among("NFC¦NFD¦NFKC¦NFKD")},
	{hint(`format 0 .*`), repeated(among("%s¦%s¦%I¦%L¦%%¦%5s¦%-5s¦%1$s¦%2$L¦%*s¦ ¦é"), 0, 2, "")},
	{hint(`unistr 0 .*`), repeated(among(`a¦\0041¦\+01F600¦\u00e9¦\\¦\d83d\de00`), 0, 3, "")},
	{hint(`pg_size_bytes 0 .*`), sequence(decimals, among("¦ bytes¦kB¦ MB¦ gb¦ PB"))},
	{hint(`pg_input_.* 1 .*`), among("int4¦numeric(3,1)¦date¦bool¦varchar(2)¦int[]¦json")},
	{hint(`.*populate_record 1 .*`), enclosed(`{"f1": `, sequence(jsonScalars, among(`, "f2": ¦, "a": `), jsonOf(1)), "}")},
	{hint(`.*to_record 0 .*`), jsonObjectOf(jsonOf(1))},
	{hint(`.*(to_recordset 0|populate_recordset 1) .*`), enclosed("[", repeated(jsonObjectOf(jsonOf(1)), 0, 2, ","), "]")},
	{hint(`jsonb_set_lax 4 .*`), among("use_json_null¦delete_key¦return_target¦raise_exception")},
	{hint(`jsonb_path_.* 2 .*`), among(`{"a": 1}¦{"a": "a"}¦{"a": [1, 2]}`)},
	{hint(`.* [1-9] jsonb? text`), among("a¦b¦c¦0¦1¦-1¦")},
	{hint(`.* 1 jsonb? _text`), enclosed("{", repeated(among("a¦b¦a¦0¦1¦-1¦5"), 0, 3, ","), "}")},
	{hint(`.*range 2 .* text`), among("[]¦[)¦(]¦()")},
	{hint(`array_fill [12] .*`), enclosed("{", repeated(numbers(0, 3), 0, 2, ","), "}")},
	{hint(`percentile_.* 0 .* float8`), among("0¦0.1¦0.25¦0.5¦0.9¦1")},
	{hint(`percentile_.* 0 .* _float8`), arraysOf(among("0¦0.1¦0.5¦1"))},
}

func hint(pattern string) *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") }

// typeModifiers are for casts.
var typeModifiers = map[string]source{
	"numeric": among("(5)¦(5,2)¦(18,4)¦(30,10)¦(3,-1)¦(2,4)"), "varchar": among("(1)¦(3)"), "bpchar": among("(1)¦(4)"),
	"bit": among("(1)¦(4)¦(40)"), "varbit": among("(3)"),
	"time": among("(0)¦(3)"), "timetz": among("(0)¦(3)"), "timestamp": among("(0)¦(3)"), "timestamptz": among("(0)¦(3)"),
	"interval": among("(0)¦(3)"),
}
