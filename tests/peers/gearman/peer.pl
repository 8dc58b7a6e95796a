# A worker and a client on Perl's Gearman modules: peer.pl worker|client PORT

use v5.36;
use Gearman::Client;
use Gearman::Worker;

my ($role, $port) = @ARGV;
my @servers = (job_servers => ["127.0.0.1:$port"]);

if ($role eq 'worker') {
    my $worker = Gearman::Worker->new(@servers);
    $worker->register_function(reverse => sub ($job) { scalar reverse $job->arg });
    $worker->register_function(fail => sub ($job) { undef });
    $worker->register_function(die => sub ($job) { die "on purpose\n" });
    $worker->register_function(chatty => sub ($job) {
        $job->set_status(1, 2);
        $worker->send_work_data($job, 'part');
        'all';
    });
    $worker->register_function(sum => sub ($job) {
        my %sums;
        for my $line (split /\n/, $job->arg) {
            my ($key, $value) = split /\t/, $line;
            $sums{$key} += $value;
        }
        join '', map {"$_ $sums{$_}\n"} sort keys %sums;
    });
    $worker->work while 1;
}

my $client = Gearman::Client->new(@servers);
say ${ $client->do_task(reverse => 'abc', { priority => 'high' }) };

my $result = $client->do_task(chatty => 'x', {
    on_status => sub ($done, $total) { say "status $done/$total" },
    on_data   => sub ($data)         { say "data $$data" },
});
say "done $$result";

say defined $client->do_task(fail => 'x') ? 'succeeded' : 'failed';

my @results;
my $tasks = $client->new_task_set;
for my $text (qw(ba dc fe)) {
    $tasks->add_task(reverse => $text,
        { on_complete => sub ($data) { push @results, $$data } });
}
$tasks->wait;
say join ' ', sort @results;

my $handle = $client->dispatch_background(unserved => 'x');
say $client->get_status($handle)->known ? 'known' : 'unknown';
