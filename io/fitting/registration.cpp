#include <itkAffineTransform.h>
#include <itkEuler3DTransform.h>
#include <itkMattesMutualInformationImageToImageMetricv4.h>
#include <itkRegularStepGradientDescentOptimizerv4.h>

#include "io/fitting/itk_image.hpp"

namespace chasm::io {
namespace {

using Metric = itk::MattesMutualInformationImageToImageMetricv4<ItkImage, ItkImage>;
using Linear = itk::MatrixOffsetTransformBase<double, 3, 3>;

Metric::Pointer metric_for(RegistrationJob::Level& level, Linear& transform) {
    const auto points = Metric::FixedSampledPointSetType::New();
    for (const std::array<double, 3>& point : level.points) {
        points->SetPoint(points->GetNumberOfPoints(), itk::Point<double, 3>(point.data()));
    }
    Metric::Pointer metric = Metric::New();
    metric->SetFixedImage(to_itk(level.fixed));
    metric->SetMovingImage(to_itk(level.moving));
    metric->SetMovingTransform(&transform);
    metric->SetNumberOfHistogramBins(level.bins);
    metric->SetFixedSampledPointSet(points);
    metric->SetUseSampledPointSet(true);
    // These filters blur, and refuse images of under four slices.
    metric->SetUseFixedImageGradientFilter(false);
    metric->SetUseMovingImageGradientFilter(false);
    metric->Initialize();
    return metric;
}

// ITK throws where the images have no point in common.
double information_at(RegistrationJob::Level& level, Linear& transform) try {
    const double information = -metric_for(level, transform)->GetValue();
    return information > 0 ? information : 0;
} catch (const itk::ExceptionObject&) {
    return 0;
}

void improve(RegistrationJob::Level& level, double radius_mm, Linear& transform) {
    const auto optimizer = itk::RegularStepGradientDescentOptimizerv4<double>::New();
    // The last three parameters are millimetres. The others move a point by its radius.
    itk::OptimizerParameters<double> scales(transform.GetNumberOfParameters());
    scales.Fill(1);
    std::fill_n(scales.begin(), scales.size() - 3, radius_mm * radius_mm);
    optimizer->SetScales(scales);
    optimizer->SetLearningRate(level.voxel_mm / 2);
    optimizer->SetMinimumStepLength(level.voxel_mm / 200);
    optimizer->SetRelaxationFactor(0.7);
    optimizer->SetGradientMagnitudeTolerance(1e-10);
    optimizer->SetNumberOfIterations(150);
    report_iterations(*optimizer);
    const Linear::ParametersType start = transform.GetParameters();
    try {
        optimizer->SetMetric(metric_for(level, transform));
        optimizer->StartOptimization();
    } catch (const itk::ExceptionObject&) {
        transform.SetParameters(start);
    }
}

}  // namespace

void fit_motion(RegistrationJob& job) {
    use_one_thread();
    const auto rigid = itk::Euler3DTransform<double>::New();
    const auto affine = itk::AffineTransform<double, 3>::New();
    const double before = information_at(job.levels.back(), *rigid);
    for (RegistrationJob::Level& level : job.levels) {
        improve(level, job.radius_mm, *rigid);
    }
    const auto take_rigid = [&] {
        affine->SetMatrix(rigid->GetMatrix());
        affine->SetOffset(rigid->GetOffset());
    };
    take_rigid();
    if (job.affine) {
        // Coarse levels have too little detail for twelve parameters.
        for (RegistrationJob::Level& level :
             std::span(job.levels).last(std::min<std::size_t>(job.levels.size(), 2))) {
            improve(level, job.radius_mm, *affine);
        }
        if (information_at(job.levels.back(), *affine) <
            information_at(job.levels.back(), *rigid)) {
            take_rigid();
        }
    }
    job.outcome.information = {before, information_at(job.levels.back(), *affine)};
    affine->GetMatrix().GetVnlMatrix().copy_out(job.outcome.matrix.data());
    std::copy_n(affine->GetOffset().begin(), 3, job.outcome.offset.begin());
}

}  // namespace chasm::io
