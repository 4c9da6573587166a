/* The library of stepped.c. */
long visit(long (*callback)(long), long count)
{
	long sum = 0;

	while (count--)
		sum += callback(count);
	return sum;
}
