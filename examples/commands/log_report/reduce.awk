# Prints PATH<TAB>REQUESTS<TAB>ERRORS<TAB>BYTES.

function report() {
  if (requests > 0) printf "%s\t%d\t%d\t%.0f\n", path, requests, errors, bytes
  requests = errors = bytes = 0
}

BEGIN { FS = "\t" }
$1 != path { report(); path = $1 }
{ requests++; errors += $2 >= 400; bytes += $3 }
END { report() }
