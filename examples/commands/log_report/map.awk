# From the Common Log Format to PATH<TAB>STATUS<TAB>BYTES.

$9 !~ /^[1-5][0-9][0-9]$/ {
  print "reporter:counter:log,malformed,1" > "/dev/stderr"
  next
}

{
  sub(/\?.*/, "", $7)
  print $7 "\t" $9 "\t" $10
}
