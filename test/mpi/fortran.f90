! What only the Fortran bindings do: their own MPI_IN_PLACE and MPI_BOTTOM, user ops with Fortran's
! calling convention, and arrays of datatypes that are freed as soon as a call returns.
program fortran
    use mpi
    implicit none
    integer, parameter :: world = MPI_COMM_WORLD
    integer :: rank, ranks, error

    call MPI_Init(error)
    call MPI_Comm_rank(world, rank, error)
    call MPI_Comm_size(world, ranks, error)
    call sum_in_place(3)
    call sum_in_place(100003)
    call scan_with_user_op(3)
    call scan_with_user_op(100003)
    call exchange_strided(3)
    call exchange_strided(100003)
    call broadcast_from_bottom()
    call MPI_Finalize(error)

contains

    subroutine expect(condition, what)
        logical, intent(in) :: condition
        character(*), intent(in) :: what
        if (.not. condition) error stop what // ' is wrong'
    end subroutine

    subroutine sum_in_place(count)
        integer, intent(in) :: count
        double precision, allocatable :: values(:)
        integer :: i
        allocate (values(count))
        values = [(i + rank, i = 1, count)]
        call MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE_PRECISION, MPI_SUM, world, error)
        call expect(all(nint(values) == [(i * ranks + ranks * (ranks - 1) / 2, i = 1, count)]), &
                    'MPI_Allreduce')
    end subroutine

    subroutine scan_with_user_op(count)
        integer, intent(in) :: count
        integer, allocatable, asynchronous :: digits(:), numbers(:)
        integer :: op, request, expected, i
        external :: append
        allocate (digits(count), numbers(count), source=rank + 1)
        call MPI_Op_create(append, .false., op, error)
        call MPI_Iscan(digits, numbers, count, MPI_INTEGER, op, world, request, error)
        call MPI_Op_free(op, error)
        call MPI_Wait(request, MPI_STATUS_IGNORE, error)
        expected = 0
        do i = 1, rank + 1
            expected = 10 * expected + i
        end do
        call expect(all(numbers == expected), 'MPI_Iscan')
    end subroutine

    subroutine exchange_strided(count)
        integer, intent(in) :: count
        integer, allocatable, asynchronous :: sent(:, :), received(:, :, :)
        integer, dimension(0:ranks - 1), asynchronous :: counts, ones, places, wide_places
        integer, dimension(0:ranks - 1), asynchronous :: integers, strided
        integer :: peer, request
        allocate (sent(count, 0:ranks - 1), received(2, count, 0:ranks - 1))
        call MPI_Type_vector(count, 1, 2, MPI_INTEGER, strided(0), error)
        call MPI_Type_commit(strided(0), error)
        strided = strided(0)
        integers = MPI_INTEGER
        counts = count
        ones = 1
        received = -1
        do peer = 0, ranks - 1
            sent(:, peer) = 100 * rank + peer
            places(peer) = peer * count * storage_size(peer) / 8
        end do
        wide_places = 2 * places

        call MPI_Ialltoallw(sent, counts, places, integers, received, ones, wide_places, strided, &
                            world, request, error)
        call MPI_Wait(request, MPI_STATUS_IGNORE, error)
        do peer = 0, ranks - 1
            call expect(all(received(1, :, peer) == 100 * peer + rank), 'MPI_Ialltoallw')
        end do
        call expect(all(received(2, :, :) == -1), 'a hole')
        call MPI_Type_free(strided(0), error)
    end subroutine

    subroutine broadcast_from_bottom()
        integer, volatile :: values(4)
        integer(MPI_ADDRESS_KIND) :: address(1)
        integer :: absolute
        values = rank
        call MPI_Get_address(values, address(1), error)
        call MPI_Type_create_hindexed(1, [3], address, MPI_INTEGER, absolute, error)
        call MPI_Type_commit(absolute, error)
        call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, world, error)
        call expect(all(values == [1, 1, 1, rank]), 'MPI_Bcast')
        call MPI_Type_free(absolute, error)
    end subroutine

end program

! Appends one decimal number to another, which does not commute.
subroutine append(lower, higher, count, datatype)
    use mpi
    implicit none
    integer, intent(in) :: count, datatype
    integer, intent(in) :: lower(count)
    integer, intent(inout) :: higher(count)
    if (datatype /= MPI_INTEGER) error stop "the user op's datatype is wrong"
    higher = lower * 10**(1 + int(log10(real(higher)))) + higher
end subroutine
