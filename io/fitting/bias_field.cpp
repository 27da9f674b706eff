#include <itkN4BiasFieldCorrectionImageFilter.h>

#include "io/fitting/itk_image.hpp"

namespace chasm::io {

void fit_bias_field(BiasJob& job) {
    use_one_thread();
    using Filter = itk::N4BiasFieldCorrectionImageFilter<ItkImage, ItkImage, ItkImage>;
    const ItkImage::Pointer image = to_itk(job.image);
    const Filter::Pointer filter = Filter::New();
    filter->SetInput(image);
    filter->SetMaskImage(image);
    filter->SetUseMaskLabel(false);
    filter->SetNumberOfFittingLevels(job.levels);
    Filter::VariableSizeArrayType iterations(job.levels);
    iterations.Fill(50);
    filter->SetMaximumNumberOfIterations(iterations);
    // With ITK's 0.15, these few levels stop short of a strong field.
    filter->SetBiasFieldFullWidthAtHalfMaximum(0.2);
    report_iterations(*filter);
    filter->Update();
    const auto* lattice = filter->GetLogBiasFieldControlPointLattice();
    const auto length = [&](int axis) {
        return static_cast<int>(lattice->GetBufferedRegion().GetSize(axis));
    };
    job.lattice.grid.size = {length(0), length(1), length(2)};
    job.lattice.values = Volume<float>(job.lattice.grid.size);
    std::ranges::transform(
        std::span(lattice->GetBufferPointer(), job.lattice.values.values().size()),
        job.lattice.values.values().begin(), [](const auto& point) { return point[0]; });
}

}  // namespace chasm::io
